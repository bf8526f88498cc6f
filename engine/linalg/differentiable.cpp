#include "engine/linalg/differentiable.hpp"

#include <algorithm>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/watcher.hpp"
#include "engine/linalg/matrices.hpp"

namespace weft::linalg {

using namespace ops;
using primitive::stop_gradient;
using runtime::MatrixTask;

Arrays differentiable(Function function, const Arrays& inputs, const Arrays& values,
                      std::int64_t parameter) {
  const auto is_watched = [](const Array& x) {
    return transforms::is_watched(detail::Handle::node(x));
  };
  if (std::ranges::none_of(inputs, is_watched)) return values;
  return primitive::linalg(inputs, values, static_cast<std::int64_t>(function), parameter);
}

System System::general(const Array& a, const char* message) {
  const factors::Solvable lu = factors::lu(stop_gradient(a));
  return {a, message != nullptr ? regular(lu, message) : lu};
}

System System::triangular(const Array& a, factors::Method method, const char* message) {
  const MatrixTask task{MatrixTask::Kind::solve, method};
  const factors::Solvable triangle = factors::triangle(stop_gradient(a), method);
  const int skipped = task.is_unit() ? 1 : 0;
  return {task.is_lower() ? tril(a, -skipped) : triu(a, skipped),
          message != nullptr && !task.is_unit() ? regular(triangle, message) : triangle};
}

Array System::solve(const Array& b, bool transposed) const {
  const MatrixTask task{MatrixTask::Kind::solve, factored.method, transposed};
  return differentiable(Function::solve, {matrix, b, factored.triangles, factored.pivots},
                        {factors::solve(factored, stop_gradient(b), transposed)}, task.packed())[0];
}

Array System::transposed_inverse() const {
  const MatrixTask task{MatrixTask::Kind::solve, factored.method, true};
  return differentiable(
      Function::solve,
      {matrix, identity_beside(matrix, matrix.shape(-1)), factored.triangles, factored.pivots},
      {factors::transposed_inverse(factored)}, task.packed())[0];
}

Array tolerance(const char* operation, const Array& a, const std::optional<Operand>& rtol) {
  const DType dtype = real_dtype(a.dtype());
  const auto side = static_cast<double>(std::max(a.shape(-1), a.shape(-2)));
  const Operand given = rtol.value_or(finfo(a.dtype()).eps * side);
  const detail::Number* number = detail::Access::number(given);
  if (number == nullptr) {
    const Array each = stop_gradient(astype(detail::as_array(given), dtype));
    return broadcast_to(expand_dims(each, -1), batched(a, 1));
  }
  if (!(number->as<double>() >= 0))
    fail<ValueError>(operation, "rtol is {}, but cannot be negative", number->as<double>());
  return constant(number->as<double>(), dtype, batched(a, 1));
}

}  // namespace weft::linalg
