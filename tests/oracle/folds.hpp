// Operations that join or compare many elements. They work in the dtype of their operand.
#pragma once

#include "tests/oracle/elementwise.hpp"
#include "tests/oracle/subscript.hpp"

namespace weft::oracle {

// `op` is `add`, `multiply`, `minimum` or `maximum`. A float result has leeway just where the order
// of the work could change it.
Tensor reduce(Binary op, const Tensor& x, const Extents& axes, bool keep);
Tensor scan(Binary op, const Tensor& x, int axis);
Tensor find(Binary op, const Tensor& x, int axis, bool keep);  ///< argmin or argmax

/// Both have two axes or more, and promote.
Tensor matmul(const Tensor& a, const Tensor& b);

/// With no `op`, the values replace the elements.
Tensor scatter(std::optional<Binary> op, const Tensor& x, const Elements& elements,
               const Tensor& values);

Tensor argsort(const Tensor& x, int axis);
Tensor sort(const Tensor& x, int axis);
Tensor searchsorted(const Tensor& sorted, const Tensor& needles, bool right);

}  // namespace weft::oracle
