// Factorisations of small matrices as straight-line arithmetic, which vectorises across a batch.
//
// A result is one matrix, in which the parts lie under each other:
//
//   lu        (a)                    the two triangles; a row of LAPACK's pivots
//   solve     (b, a, row of pivots)  x
//             (a, row of pivots)     the transposed inverse
//   cholesky  (a)                    the lower triangle, from that of `a`
//   eigh      (a)                    the eigenvectors, as columns; a row of eigenvalues
//   svd       (a)                    u; vh; a row of singular values
#include <array>

#include "engine/primitives/definition.hpp"
#include "ir/kernel/matrices.hpp"

namespace weft {
namespace {

using namespace rules;
using runtime::MatrixTask;
using Kind = MatrixTask::Kind;

MatrixTask task_of(const ir::Node& node) { return MatrixTask::unpacked(node.attributes[0]); }

/// An operand's matrix for the batch's element at `point`; or only its column there.
ir::Matrix read(Lowering& to, ir::NodeId id, Point point, bool is_one_column = false) {
  const ir::Extents& shape = to.graph[id].shape;
  const std::size_t row = shape.size() - 2, column = row + 1;
  ir::Matrix matrix(shape[row]);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    point[row] = i;
    for (std::int64_t j = 0; j < (is_one_column ? 1 : std::int64_t{shape[column]}); ++j) {
      if (!is_one_column) point[column] = j;
      matrix[i].push_back({&to.build, to.broadcast(id, point)});
    }
  }
  return matrix;
}

ir::Matrix computed(Lowering& to, const ir::Node& node, const Point& point) {
  const MatrixTask task = task_of(node);
  ir::Matrix x = read(to, node.operands[0], point, node.operands.size() == 3);
  if (task.kind == Kind::lu) return lu(std::move(x));
  if (task.kind == Kind::cholesky) return cholesky(std::move(x));
  if (task.kind == Kind::eigh) return eigh(std::move(x));
  if (task.kind == Kind::svd) return svd(std::move(x));
  if (node.operands.size() == 2) return invert_transpose(x, read(to, node.operands[1], point)[0]);
  const ir::Matrix a = read(to, node.operands[1], point);
  if (task.method == MatrixTask::Method::lu)
    return solve_lu(a, read(to, node.operands[2], point)[0], std::move(x), task.transposed);
  return substitute(task.transposed ? transposed(a) : a, std::move(x),
                    task.is_lower() != task.transposed, task.is_unit());
}

/// The entry at an index, which need not be constant.
ValueId chosen(Lowering& to, const ir::Node& node, const std::vector<ValueId>& entries,
               const ir::Index& index) {
  if (entries.size() == 1) return entries[0];
  // An index that is out of range lies under a guard that never holds.
  if (index.is_constant())
    return entries[std::clamp<std::int64_t>(index.offset, 0, std::ssize(entries) - 1)];
  to.note_repeated_matrix(node, to.build.axes_of(index));
  ValueId value = entries.back();
  for (auto k = std::ssize(entries) - 1; k-- > 0;)
    value = to.build.elementwise(ir::Op::select, node.dtype,
                                 {to.build.below(index, k + 1), entries[k], value});
  return value;
}

struct SmallMatrix final : ir::Rules, NoDerivative {
  std::string label(const ir::Node& node) const override { return task_of(node).name(); }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    std::vector<ValueId> column;
    for (const std::vector<ir::Real>& row : computed(to, node, point)) {
      std::vector<ValueId> entries;
      for (const ir::Real x : row) entries.push_back(x.id);
      column.push_back(chosen(to, node, entries, point.back()));
    }
    return chosen(to, node, column, point[point.size() - 2]);
  }

  Results batch(const Batch& batch) const override {
    Arrays operands;
    for (const auto& [x, is_mapped] : batch.operands)
      operands.push_back(is_mapped ? x : with_rank(x, x.ndim() + 1));
    return primitive::like(batch.widened(), operands);
  }
};

}  // namespace

const primitive::Definition primitive::small_matrix_rules = define<SmallMatrix>();

Array primitive::small_matrix(MatrixTask task, const Arrays& operands) {
  const Array& x = operands[0];
  const std::int64_t n = x.shape(-2);
  const std::int64_t rows = task.kind == Kind::svd                             ? 2 * n + 1
                            : task.kind == Kind::lu || task.kind == Kind::eigh ? n + 1
                                                                               : n;
  return make({Primitive::small_matrix,
               x.dtype(),
               with_extent(shape_of(x), x.ndim() - 2, rows),
               {task.packed()}},
              {}, operands);
}

}  // namespace weft
