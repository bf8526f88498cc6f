// The kernel IR, which every back end consumes.
//
// A kernel is a grid of axes and, for each point of the grid, some effects on memory. What an
// effect writes, and where, is a pure function of the axes, given as values in SSA form. A
// reduction is a value that binds an axis of its own; a scan is a value that depends on all earlier
// steps of its axis. The IR holds no loops, vectors or threads: those are the back end's choice.
//
// Axes form a tree, with the grid as its trunk. The axes that a value depends on lie on one path,
// and the value belongs in the loop of the deepest. So a softmax is a grid (row, column) whose two
// reductions depend on the row alone, and are computed once before the loop over columns.
//
// A loop kernel has one more axis under its grid, along which each point takes steps of its own. A
// step reads its `state` values and memory as the step before left them, and then has its effects.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/graph/graph.hpp"
#include "ir/graph/order.hpp"

namespace weft::ir {

using ValueId = int;

/// A set of axes, one bit each. A deeper axis has a higher number.
using AxisSet = std::uint64_t;
constexpr AxisSet only(int axis) { return AxisSet{1} << axis; }
constexpr bool has(AxisSet axes, int axis) { return axis != none && (axes & only(axis)) != 0; }
/// The deepest axis of the set, or `none`.
int deepest(AxisSet axes);

/// An extent, stride or offset. Lowering gives each its value; specialisation leaves some bound,
/// and replaces the others by arguments.
struct Size {
  Dim value = 0;
  int argument = none;

  bool bound() const { return argument == none; }
  bool is(Dim number) const { return bound() && value == number; }
  std::int64_t in(std::span<const std::int64_t> arguments) const {
    return bound() ? value.guess() : arguments[argument];
  }
  auto operator<=>(const Size&) const = default;
};

/// What a back end may know of an extent that is an argument: that it is at most 16, 127 or 32768,
/// or nothing.
enum class Length : std::uint8_t { tiny, small, medium, large };

struct Axis {
  Size extent;
  int parent = none;
  Length length = Length::large;
  bool apart = false;  ///< in a scatter: updates that differ along it never meet
  /// An int64 that depends on no axis and no fold. Steps from there on are not
  /// taken, and what a point there would store is left as it was.
  ValueId limit = none;

  /// The extent if it is bound, else one that is typical of its length.
  std::int64_t typical() const;
};

/// Operands, `slot` and `sizes` are listed as (operands; slot; sizes).
enum class Code : std::uint8_t {
  constant,     ///< (;; bits)
  number,       ///< (; number): an argument
  axis,         ///< (; axis)
  affine,       ///< (terms...;; a factor for each, offset): their sum, which wraps
  quotient,     ///< (x;; divisor) of x >= 0. An argument divisor is followed by a Reciprocal
  below,        ///< (x;; limit): x < limit
  position,     ///< (x): x itself, which is in range wherever it is used
  elementwise,  ///< (a, ...)
  choose,       ///< (condition, a, b): a select whose other side need not be computed
  load,         ///< (index; buffer). Where the guard is false it is any value, and reads nothing
  check,        ///< (index; check; wrap, limit). Reports nothing where the guard is false
  search,       ///< (needle; buffer; length)
  reduce,       ///< (x; axis; chunk if long)
  scan,         ///< (x; axis; tile if tiled)
  state,        ///< (initial value; which): what the last step carried to it
};

/// `x / divisor` is `x * multiplier >> shift` for a narrow x, and otherwise the top half of that
/// 128-bit product, `>> shift`.
struct Reciprocal {
  std::uint64_t multiplier;
  int shift;
};
Reciprocal reciprocal_of(std::int64_t divisor, bool narrow);

struct Value {
  Code code = Code::constant;
  DType dtype = int64;
  std::vector<ValueId> operands{};
  int slot = none;
  std::vector<Size> sizes{};
  ValueId guard = none;
  Op op = Op::cast;
  Combine combine = Combine::add;
  Order order{};
  bool right = false;  ///< of a search

  // What follows from the above.
  AxisSet axes = 0;      ///< that it depends on
  bool narrow = false;   ///< an int64 that fits in 32 bits, and may be computed in them
  bool rescues = false;  ///< it only serves a sum that overflows: see ir/kernel/folds.hpp
  bool split = false;    ///< a reduction with too few results to occupy a machine: share its chunks

  bool folds() const { return code == Code::reduce || code == Code::scan; }
  /// Whether a fold is cut into chunks or tiles, whose length is then its size.
  bool has_parts() const { return code == Code::reduce ? order.is_long : order.tiled; }

  /// The operands and the guard.
  std::vector<ValueId> inputs() const;
};

enum class Action : std::uint8_t {
  store,    ///< buffer[index] = value; each element once
  scatter,  ///< combines value into buffer[index], where the guard holds
  pack,     ///< fills a PackedMask from value, over a grid of one axis
  compact,  ///< appends value to the buffer where `selection` is set, over a grid of one axis
  carry,    ///< after each step of a loop: value becomes that of the state `index`
  record,   ///< after each step of a loop: buffer[index] = value, which no other point touches
};

struct Effect {
  Action action = Action::store;
  int buffer = none;
  ValueId value = none, index = none, guard = none;
  Combine combine = Combine::assign;
  int selection = none;  ///< a buffer that holds a PackedMask

  std::vector<ValueId> inputs() const;
};

struct Kernel {
  std::vector<Axis> axes;
  int grid = 0;                ///< the first this many axes, outermost first
  std::vector<DType> buffers;  ///< one that is stored to may share memory with one that is loaded
                               ///< at the same index, so load all of a point before storing any
  int numbers = 0, checks = 0, sizes = 0;  ///< how many of each are arguments
  std::vector<Value> values;               ///< operands first
  /// Of one action, and several only for store and scatter. But a loop has carries and records, and
  /// then stores, which see its last state.
  std::vector<Effect> effects;

  // Of a loop.
  int loop_axis = none;
  ValueId goes_on =
      none;  ///< a bool of the state, for as long as any point has which steps are taken

  // Of a scatter. See `scatter_chunk`.
  bool chunked = false;
  Size chunk{};  ///< along the first axis
  Size target_size{};
  bool small_target = false;  ///< it is known to fit a core's own cache

  const Value& operator[](ValueId id) const { return values[id]; }
  int size() const { return static_cast<int>(values.size()); }
  bool is_loop() const { return loop_axis != none; }
  Action action() const { return is_loop() ? Action::store : effects[0].action; }
  bool has_limits() const;
  bool has(Code code) const;
  /// The axis that all of the kernel's scans run along, or `none`.
  int scan_axis() const;
  /// All that the effects and the axes use directly.
  std::vector<ValueId> roots() const;
  /// The axis, and those above it.
  AxisSet path(int axis) const;
};

/// "map", "reduce", "nested reduce", "row", "scan", "loop", "scatter", "pack" or "compact".
std::string_view kind_of(const Kernel& kernel);

/// Marks the roots and all that they are computed from.
std::vector<bool> needed_by(const Kernel& kernel, std::span<const ValueId> roots);
inline std::vector<bool> needed_by(const Kernel& kernel, ValueId root) {
  return needed_by(kernel, std::span(&root, 1));
}

/// Whether the value is computed from one of this kind.
bool reads(const Kernel& kernel, ValueId id, Code code);

/// Divides the chosen folds into siblings, which can share a loop: they run alike, and none reads
/// another. Each group comes after those that it reads.
std::vector<std::vector<ValueId>> group_siblings(const Kernel& kernel,
                                                 const std::vector<bool>& chosen);

/// Whether the reduction reads a long one that lies outside its own loop. If it were split, each of
/// its chunks would compute that again.
bool reads_outer_reduction(const Kernel& kernel, ValueId reduction);

/// The rough cost of computing the value once from its operands, in vector instructions.
int cost_of(const Value& value);

}  // namespace weft::ir
