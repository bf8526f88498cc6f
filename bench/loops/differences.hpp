// Finite differences, which the plain and the staged stencils share.
#pragma once

#include "programs.hpp"

namespace loops {

inline Array neighbours(const Array& u) {
  return u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after);
}

inline Array diffused(const Array& u) {
  return 0.4 * u(inner, inner, inner) +
         0.1 * (u(before, inner, inner) + u(after, inner, inner) + u(inner, before, inner) +
                u(inner, after, inner) + u(inner, inner, before) + u(inner, inner, after));
}

inline Array d_dx(const Array& f) { return 0.5 * (f(inner, after) - f(inner, before)); }
inline Array d_dy(const Array& f) { return 0.5 * (f(after, inner) - f(before, inner)); }
inline Array laplacian(const Array& f) { return neighbours(f) - 4 * f(inner, inner); }

}  // namespace loops
