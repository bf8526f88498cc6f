// The matrix product through OpenBLAS or cuBLAS, which read their operands where they lie.
#include <algorithm>
#include <atomic>
#include <limits>
#include <optional>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/backend/routine.hpp"
#include "engine/primitives/definition.hpp"
#include "runtime/routines/cublas.hpp"
#include "runtime/routines/openblas.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft {
namespace {

using namespace rules;

/// Where one operand's matrices are in its buffer, in elements.
struct Matrices {
  std::int64_t offset = 0;
  std::int64_t lead = 0;  ///< from one row to the next, or if transposed, one column
  bool transposed = false;
  ir::Extents batch_strides{};
};

/// Multiplies matrices of its first buffer by those of its second, into its third.
struct Matmul {
  DType dtype;  ///< of the operands. 16-bit floats, which only a GPU takes, give float32
  ir::Extents batch;
  std::int64_t rows, inner, columns;
  Matrices a, b;
};

/// Where in its buffer an operand has this element of this one of the batch's products.
std::int64_t offset_of(const Matrices& x, const ir::Extents& batch, std::int64_t product,
                       std::int64_t row, std::int64_t column) {
  std::int64_t offset = x.offset + (x.transposed ? column * x.lead + row : row * x.lead + column);
  for (std::size_t axis = batch.size(); axis-- > 0; product /= batch[axis]) {
    offset += product % batch[axis] * x.batch_strides[axis];
  }
  return offset;
}

/// Nothing unless the rows or the columns are contiguous, in order, and apart.
std::optional<Matrices> matrices_of(const ir::Extents& shape, ir::Strided place) {
  auto& [offset, strides] = place;
  const std::size_t row = shape.size() - 2, column = row + 1;
  const bool transposed = strides[column] != 1;
  const std::size_t along = transposed ? row : column;
  const std::int64_t lead = strides[transposed ? column : row];
  if (strides[along] != 1 || lead < shape[along] || lead > std::numeric_limits<int>::max()) {
    return {};
  }
  strides.resize(row);
  return Matrices{offset, lead, transposed, std::move(strides)};
}

std::optional<Matrices> matrices_under(const ir::Node& view, const ir::Node& x) {
  // Storing all of a formula to read a part of it would cost more than storing the part.
  if (!needs_memory(x) && x.size() > view.size()) return {};
  return matrices_of(view.shape, seen_through(view, ir::row_major(x.shape)));
}

/// The parameters are the inner extent and each operand's Matrices, as `simplify` leaves them.
Matmul matmul_of(const ir::Call& call) {
  const Shape& shape = call.buffers.back().shape;
  const std::size_t batch_rank = shape.size() - 2, count = 3 + batch_rank;
  const auto operand = [&](std::size_t k) {
    const auto words = std::span(call.parameters).subspan(1 + k * count, count);
    return Matrices{words[0], words[1], words[2] != 0, {words.begin() + 3, words.end()}};
  };
  return {call.buffers[0].dtype,
          {shape.begin(), shape.end() - 2},
          shape[batch_rank],
          call.parameters[0],
          shape[-1],
          operand(0),
          operand(1)};
}

// CBLAS's enumerators.
constexpr int row_major = 101, as_it_is = 111, by_columns = 112;

/// The multiplications that make it worth waking another thread.
constexpr double least_share = 1 << 19;

/// A range of the rows and of the columns of one of the batch's products.
struct Tile {
  std::int64_t product, row, rows, column, columns;
};

/// Cuts each product into `parts` along its longer side.
Tile tile_of(const Matmul& matmul, std::int64_t parts, std::int64_t task) {
  const std::int64_t side = std::max(matmul.rows, matmul.columns), part = task % parts;
  const std::int64_t start = side * part / parts, length = side * (part + 1) / parts - start;
  if (side == matmul.rows) return {task / parts, start, length, 0, matmul.columns};
  return {task / parts, 0, matmul.rows, start, length};
}

template <class T>
void multiply_tile(runtime::OpenBlas::Gemm<T> gemm, const Matmul& m, const Tile& tile,
                   const std::byte* a, const std::byte* b, std::byte* result) {
  gemm(row_major, m.a.transposed ? by_columns : as_it_is, m.b.transposed ? by_columns : as_it_is,
       tile.rows, tile.columns, m.inner, 1,
       reinterpret_cast<const T*>(a) + offset_of(m.a, m.batch, tile.product, tile.row, 0), m.a.lead,
       reinterpret_cast<const T*>(b) + offset_of(m.b, m.batch, tile.product, 0, tile.column),
       m.b.lead, 0,
       reinterpret_cast<T*>(result) + (tile.product * m.rows + tile.row) * m.columns + tile.column,
       m.columns);
}

/// Shares the product among Weft's own threads, each of which calls OpenBLAS for its part.
void multiply_on_threads(const Matmul& matmul, int threads, const std::byte* a, const std::byte* b,
                         std::byte* result) noexcept {
  const runtime::OpenBlas& blas = *runtime::OpenBlas::get();
  const std::int64_t products = ir::product(matmul.batch);
  const double work = static_cast<double>(products * matmul.rows * matmul.columns) *
                      static_cast<double>(matmul.inner);
  const double most = blas.is_reentrant() ? std::min(threads, runtime::OpenBlas::most_callers) : 1;
  const int workers = static_cast<int>(std::clamp(work / least_share, 1.0, most));
  const std::int64_t parts =
      std::min(ir::divide_up(workers, products), std::max(matmul.rows, matmul.columns));

  std::atomic<std::int64_t> next = 0;
  const auto take_tiles = [&](int /*worker*/) {
    for (std::int64_t task = 0; (task = next++) < products * parts;) {
      const Tile tile = tile_of(matmul, parts, task);
      if (matmul.dtype == float32) {
        multiply_tile(blas.sgemm, matmul, tile, a, b, result);
      } else {
        multiply_tile(blas.dgemm, matmul, tile, a, b, result);
      }
    }
  };
  const runtime::OpenBlas::Turn turn(blas);
  if (work >= least_share) blas.map_buffers(workers);
  runtime::run_workers(workers, std::cref(take_tiles));
}

/// The last axes of a batch, as far as both operands step evenly and forwards through them.
struct EvenRun {
  std::int64_t count = 1, a_stride = 0, b_stride = 0;
};

EvenRun even_run(const Matmul& m) {
  EvenRun run;
  for (std::size_t axis = m.batch.size(); axis-- > 0;) {
    if (m.batch[axis] == 1) continue;
    const std::int64_t a = m.a.batch_strides[axis], b = m.b.batch_strides[axis];
    if (a < 0 || b < 0 || run.count * m.batch[axis] > std::numeric_limits<int>::max()) break;
    if (run.count == 1) run = {1, a, b};
    if (a != run.a_stride * run.count || b != run.b_stride * run.count) break;
    run.count *= m.batch[axis];
  }
  return run;
}

/// Adds the calls of cuBLAS that make the product: one, unless the batch has uneven strides.
void list_products(const Matmul& matmul, const std::byte* a, const std::byte* b, std::byte* result,
                   int device, std::vector<runtime::cuda::Command>& commands) {
  using runtime::cublas::Product;
  const EvenRun run = even_run(matmul);
  const std::int64_t width = itemsize(matmul.dtype);
  for (std::int64_t first = 0; first < ir::product(matmul.batch); first += run.count) {
    const auto matrices = [&](const Matrices& x, const std::byte* data, std::int64_t stride) {
      return Product::Matrices{data + width * offset_of(x, matmul.batch, first, 0, 0),
                               static_cast<int>(x.lead), x.transposed, stride};
    };
    commands.emplace_back(runtime::cublas::multiply(
        device, {matmul.dtype, static_cast<int>(run.count), static_cast<int>(matmul.rows),
                 static_cast<int>(matmul.inner), static_cast<int>(matmul.columns),
                 matrices(matmul.a, a, run.a_stride), matrices(matmul.b, b, run.b_stride),
                 result + std::max<std::int64_t>(width, itemsize(float32)) * first * matmul.rows *
                              matmul.columns}));
  }
}

/// `x`, with 0 wherever `d` has nothing selected along `axis`.
Array where_met(const Array& x, const Differential& d, int axis) {
  return d.selected ? where(any(*d.selected, axis, keepdims), x, 0) : x;
}

/// A share, of which only the rows or columns in which `d` has something selected count.
Differential lines_of(const Array& share, const Differential& d, int axis) {
  return d.selected ? Differential{share}.only(any(*d.selected, axis, keepdims))
                    : Differential{share};
}

struct MatrixProduct final : engine::Routine, OneResult {
  std::string label(const ir::Node& /*node*/) const override { return "matmul"; }

  // Takes the views and reshapes that a BLAS can read off the operands.
  ir::Node simplify(const ir::Graph& graph, ir::Node matmul) const override {
    matmul.attributes.push_back(graph[matmul.operands[0]].shape.back());
    for (ir::NodeId& id : matmul.operands) {
      const ir::Node& x = graph[id];
      std::optional<Matrices> found;
      if (x.kind == Primitive::view && (found = matrices_under(x, graph[x.operands[0]]))) {
        id = x.operands[0];
      }
      if (graph[id].kind == Primitive::reshape) id = graph[id].operands[0];
      const Matrices m = found ? *found : matrices_of(x.shape, ir::row_major(x.shape)).value();
      ir::Extents& words = matmul.attributes;
      words.insert(words.end(), {m.offset, m.lead, m.transposed ? 1 : 0});
      words.insert(words.end(), m.batch_strides.begin(), m.batch_strides.end());
    }
    return matmul;
  }

  // A small one is a sum of products.
  std::vector<ir::Node> substitutes(const ir::Node& node) const override {
    return {{Primitive::elementwise, node.dtype, {}, {0, 0}, {}, ir::Op::multiply},
            {Primitive::reduce, node.dtype, {}, {0}}};
  }

  std::optional<Array> restored(const ir::Node& node, const Arrays& operands) const override {
    if (operands.size() != 2) throw IOError("its graph is malformed: a product lacks an operand");
    return astype(matmul(operands[0], operands[1]), node.dtype);
  }

  engine::CpuWork on_cpu(const ir::Call& call, int threads) const override {
    return {[matmul = matmul_of(call), threads](engine::CallBuffers x, std::byte* /*scratch*/) {
      multiply_on_threads(matmul, threads, x[0], x[1], x[2]);
    }};
  }

  engine::GpuWork on_gpu(const ir::Call& call) const override {
    return {
        .add_calls = [matmul = matmul_of(call)](engine::CallBuffers x, int device, auto& commands) {
          list_products(matmul, x[0], x[1], x[2], device, commands);
        }};
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::bilinear; }

  // In both rules, a row or a column that has nothing selected counts for nothing, whatever it
  // meets.
  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const auto flipped = [](const Differential& t) {
      return t.moved([](const Array& x) { return moveaxis(x, -1, -2); });
    };
    const Array &a = operation.operands[0], &b = operation.operands[1];
    MaybeDifferential sum;
    if (const MaybeDifferential& t = tangents[0])
      accumulate(sum,
                 lines_of(primitive::matmul(t->amounts, where_met(b, flipped(*t), -1)), *t, -1));
    if (const MaybeDifferential& t = tangents[1])
      accumulate(sum,
                 lines_of(primitive::matmul(where_met(a, flipped(*t), -2), t->amounts), *t, -2));
    return sum;
  }

  // A 16-bit product has a float32 result, which is at once rounded.
  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array &a = operation.operands[0], &b = operation.operands[1];
    const Array amounts = astype(g.amounts, a.dtype());
    if (sums.wants(a))
      sums.add(a, lines_of(matmul(amounts, moveaxis(where_met(b, g, -2), -1, -2)), g, -1));
    if (sums.wants(b))
      sums.add(b, lines_of(matmul(moveaxis(where_met(a, g, -1), -1, -2), amounts), g, -2));
  }

  Results batch(const Batch& batch) const override {
    const int rank = batch.form.rank();
    return astype(matmul(batch.aligned(0, rank), batch.aligned(1, rank)), batch.form.dtype);
  }
};

}  // namespace

namespace primitive {

extern const Definition matmul_routine = define<MatrixProduct>();

Array matmul(const Array& a, const Array& b) {
  const Shape shape = with_extent(shape_of(a), a.ndim() - 1, b.shape(-1));
  const DType dtype = a.dtype() == float64 ? float64 : float32;
  return call(matmul_routine, {a, b}, {{dtype, shape}})[0];
}

bool has_blas(int device) {
  if (!runtime::settings().blas) return false;
  return device == runtime::on_host ? runtime::OpenBlas::get() != nullptr
                                    : runtime::cublas::works(device);
}

}  // namespace primitive
}  // namespace weft
