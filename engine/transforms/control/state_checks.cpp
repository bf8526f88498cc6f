#include "engine/transforms/control/state_checks.hpp"

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/print.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/ragged.hpp"

namespace weft::transforms {

using ops::fail;

void require_alike(const char* operation, const detail::Flat& a, const char* here,
                   const detail::Flat& b, const char* there) {
  const Arrays x = a.arrays(), y = b.arrays();
  if (x.size() != y.size())
    fail<ValueError>(operation, "there are {} arrays {}, but {} {}", x.size(), here, y.size(),
                     there);
  if (a.layout != b.layout)
    fail<ValueError>(
        operation,
        "a static field or a vector's length is not the same {} as {}; only arrays may differ",
        here, there);
  for (std::size_t k = 0; k < x.size(); ++k) {
    ops::require_fixed(operation, x[k]), ops::require_fixed(operation, y[k]);
    if (x[k].shape() == y[k].shape() && x[k].dtype() == y[k].dtype()) continue;
    const std::string text =
        fmt::format("{}: array {} is {} of shape {} {}, but {} of shape {} {}", operation, k,
                    x[k].dtype(), x[k].shape(), here, y[k].dtype(), y[k].shape(), there);
    if (x[k].shape() != y[k].shape()) throw ShapeError(text);
    throw DTypeError(text + "; use astype");
  }
}

Array as_condition(const char* operation, const Array& x) {
  if (x.size() != 1) {
    fail<ShapeError>(operation,
                     "the condition must have one element, but has shape {}; use any or all, or "
                     "vmap for a condition on each element",
                     x.shape());
  }
  return reshape(astype(x, bool_), {});
}

}  // namespace weft::transforms
