// The few operations from which the whole API is composed. Each adds one node to the pending graph.
//
// Each is defined beside its rules in engine/primitives/ or engine/routines/. Those lie above the
// operations, in which their derivatives are written.
//
// Callers have already promoted dtypes, normalised axes, and raised the user's errors. What is
// checked here is the limits on rank and size, which are a ShapeError. Empty operands are fine
// everywhere: they are folded away at once, so that the passes never meet an extent of 0.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <weft/array.hpp>

#include "ir/graph/graph.hpp"
#include "ir/graph/ops.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/routines/tasks.hpp"

namespace weft::transforms {
struct Body;
}

namespace weft::primitive {

using ir::Combine;
using ir::Op;

const ir::Rules& rules_of(const ir::Node& node);

/// An evaluated array over the whole of `buffer`, in row-major order.
Array input(std::shared_ptr<runtime::Buffer> buffer, const Shape& shape, DType dtype);

/// `x`, tied to a place if it could be anywhere, as numbers and iotas can. See
/// engine/graph/place.hpp.
Array placed(Array x, int place);

/// One value everywhere. `bits` holds it as `dtype` stores it, in the low bytes. The value is an
/// argument of the kernel, so a new one costs no planning and no compilation. A complex one is 0.
Array number(std::uint64_t bits, DType dtype);
Array number(std::uint64_t bits, DType dtype, const Shape& shape);

/// The int64 values `start + step * i`, in the shape (count, 1, ...) with `trailing` ones.
Array iota(std::int64_t count, std::int64_t start = 0, std::int64_t step = 1, int trailing = 0);

/// The operands broadcast to `shape`, and have dtypes as ir/graph/ops.hpp says.
Array elementwise(Op op, DType dtype, const Shape& shape, const Array& a);
Array elementwise(Op op, DType dtype, const Shape& shape, Array a, Array b);
Array elementwise(Op op, DType dtype, const Shape& shape, const Array& a, const Array& b,
                  const Array& c);

/// Complex numbers from float32 or float64 parts of one shape, and one part of them. Of the other
/// primitives, complex numbers go through those that move elements, choose, add or subtract.
Array pair(const Array& real, const Array& imaginary);
Array part(const Array& z, bool imaginary);

/// One axis of a view: a step along it moves `step` along the operand's axis `source`.
struct ViewAxis {
  std::int64_t extent;
  int source;  ///< -1 for a new or broadcast axis
  std::int64_t step;
};

/// Any mix of broadcasting, permuting, slicing and flipping. `starts` is the operand's position
/// under the view's first element.
Array view(const Array& x, std::span<const ViewAxis> axes, std::span<const std::int64_t> starts);

/// The view of one element, which is read at once if it is at hand. See engine/eval/elements.hpp.
Array element(const Array& x, std::span<const std::int64_t> position);

/// `target`, with `values` in the elements that such a view of it shows, each of them once. They
/// have its dtype, and broadcast to the view's shape.
Array update(const Array& target, std::span<const ViewAxis> axes,
             std::span<const std::int64_t> starts, const Array& values);

/// Reads `axis` round and round, from `start` in [0, x.shape(axis)), for `extent` elements.
Array cycle(const Array& x, int axis, std::int64_t start, std::int64_t extent);

Array reshape(const Array& x, const Shape& shape);

/// The same values, which will have memory of their own.
Array copy(const Array& x);

/// `x`, which has a place, at another. Unless it is traced, it is evaluated and copied now.
Array transfer(const Array& x, int place);

/// Any number of pieces, at least one, of one dtype and with equal extents on the other axes.
Array concatenate(std::span<const Array> pieces, int axis);

/// What a failed check says. The strings are literals.
struct CheckSite {
  const char* operation;
  int axis;
  std::int64_t extent;
  const char* file = nullptr;  ///< null where the caller is not known
  int line = 0;
  /// For all but the first, `operation` is the whole message.
  enum class Kind : std::uint8_t {
    index,
    run_time_index,
    lengths_differ,
    bad_value,
    does_not_fit,
    bad_matrix  ///< the index counts from 1 in a batch of `extent`, or 0, and fills the `{}`
  } kind = Kind::index;
  bool is_signed = true;
};

/// Turns indices of any integer dtype into int64 positions in [0, limit), adding `wrap` to the
/// negative ones. Any other becomes 0, and the result and all that depends on it raise an
/// IndexError when evaluated. With a limit of 0, a first index raises at once.
Array check(const Array& indices, std::int64_t wrap, std::int64_t limit, const CheckSite& site);

/// Raises the IndexError that `check` would, for an index that is known at the call.
[[noreturn]] void raise_index_error(std::int64_t index, const CheckSite& site);
[[noreturn]] void raise_index_error(std::uint64_t index, const CheckSite& site);

/// `result[p] = x[positions[0][p], positions[1][p], ...]`, with one int64 array for each axis of
/// `x`, each of which broadcasts to `shape`. An axis that is sliced or taken whole gets an `iota`.
///
/// Positions are NOT checked: each must be in range by construction, whatever the data. They come
/// from `check`, `iota`, a `number` that was checked at the call, or arithmetic that clamps.
Array gather(const Array& x, std::span<const Array> positions, const Shape& shape);

/// `target`, with `values[p]` combined into `[positions[0][p], ...]` for each `p` of `shape` in
/// row-major order, leaving out those where `mask` is false. Positions are as for `gather`, under a
/// false mask too. `values` has the target's dtype, and it and `mask` broadcast to `shape`.
/// 16-bit floats take only `assign`, `min` and `max`.
///
/// Pass an `iota` as it is, not through a view: that is how its axis is known to have no repeats.
Array scatter(Combine combine, const Array& target, std::span<const Array> positions,
              const Array& values, const Shape& shape, const std::optional<Array>& mask = {});

/// Joins the axes whose bits are set in `axes`. The result has the dtype of `x`, which is not a
/// 16-bit float; for `argmin` and `argmax` it is the int64 row-major position among those axes.
/// Only `add` and `multiply` may be given nothing to join.
Array reduce(Combine combine, const Array& x, std::uint32_t axes, bool keep_axes);

/// The inclusive scan along `axis`, in the dtype of `x`, which is not a 16-bit float.
Array scan(Combine combine, const Array& x, int axis);

/// Along the last axis, stable, with NaN last. `argsort` gives int64.
Array sort(const Array& x);
Array argsort(const Array& x);
/// As `sort`, but only the one or two middle elements and the last may be read.
Array sort_middle(const Array& x);

/// For each needle, how many elements of the sorted, one-dimensional `table` are less than it, or
/// with `right`, not greater. Both have one dtype, not a 16-bit float; NaN is the greatest. The
/// result is int64 in [0, table.size()] even if the table is not sorted.
///
/// With an int64 `iota` for needles, a kernel searches once for each run of equal results, and a
/// gather at `iota - result` reads contiguous memory.
Array search(const Array& table, const Array& needles, bool right);

/// A mask, evaluated into the form that `compact` reads.
struct Selection {
  Array packed;
  std::int64_t count;  ///< of true elements
};

/// Evaluates a one-dimensional bool array now, without storing it as bytes.
Selection pack(const Array& mask);

/// The selected elements of `values`, which has the shape of the mask.
Array compact(const Array& values, const Selection& selection);

/// 64 random bits for each int64 counter, as uint64. The key is a 0-d uint64.
Array hash(const Array& key, const Array& counters);

/// The matrix product through a BLAS. The operands have one float dtype, equal leading axes, and
/// extents from 2 to 2^31 - 1 on their last two. 16-bit floats need a GPU, and give float32.
Array matmul(const Array& a, const Array& b);

/// A factorisation or a solve on the last two axes, written out in the kernel that reads it. The
/// operands are float32 or float64, and have one rank. engine/primitives/small_matrix.cpp says how
/// the results are packed.
Array small_matrix(runtime::MatrixTask task, const Arrays& operands);

/// The same through LAPACK or cuSOLVER, with the operands and results of runtime::MatrixJob.
Arrays lapack(runtime::MatrixTask task, const Arrays& operands, std::int64_t vectors = 0);

/// A Fourier transform along one axis, of a length that `runtime::FourierJob` takes.
Array fourier(runtime::FourierTask task, const Array& x, int axis);

/// False if the device's BLAS is not installed, or if WEFT_BLAS is 0.
bool has_blas(int device);

// ---- For the transforms

/// A new node with the values of `x`, which costs nothing once it is fused.
Array alias(const Array& x);

/// What an operation that changes nothing gives: `x` itself, unless that is a weak number or
/// follows borrowed memory, as no such result does.
Array same(const Array& x);

/// The first operand, with the derivative in the others that engine/ops/composites.hpp names.
Array composite(const Arrays& operands, const std::vector<std::int64_t>& attributes);

/// The values, with the derivatives in the inputs that engine/linalg/derivatives.hpp names.
Arrays linalg(const Arrays& inputs, const Arrays& values, std::int64_t function,
              std::int64_t parameter);

/// An alias that no tape follows.
Array stop_gradient(const Array& x);
bool stops_gradients(const detail::Node& node);

/// Memory with anything in it, for a loop to fill.
Array unset(const Shape& shape, DType dtype);

/// An input like `x` that has no values, and must never be evaluated.
Array stand_in(const Array& x);

/// `x`, which is computed after the others. Nothing that is made from it is merged with an earlier
/// computation of the same value.
Array barrier(const Array& x, std::span<const Array> others);

/// A node of this form on these operands. Not for an input, a number or a check.
Array like(const ir::Node& form, std::span<const Array> operands);

/// The same for a form that may have several results, whose slots are the last operands.
Arrays results_like(const ir::Node& form, std::span<const Array> operands,
                    std::shared_ptr<const transforms::Body> body = {});

}  // namespace weft::primitive
