// The kinds of node in a graph.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weft::ir {

/// Where a node's elements come from.
enum class Storage : std::uint8_t {
  formula,   ///< an index function, which any kernel can compute
  kernel,    ///< memory, which a kernel of its own writes
  external,  ///< memory, which no generated kernel writes
};

// engine/graph/primitives.hpp says what each computes, and engine/primitives/ has their rules.
//
// A node with several results has a slot for each: an operand, after its inputs, that stands for
// that result's memory or gives its value. Its first attribute counts them.
//
//    name         storage      (operands; attributes)
// clang-format off
#define WEFT_PRIMITIVES(ROW)                                                                       \
  ROW(input,       external) /* ()                                                              */ \
  ROW(empty,       external) /* (): memory that scatters or a routine will fill                 */ \
  ROW(number,      formula)  /* ()                                                              */ \
  ROW(iota,        formula)  /* (; start, step)                                                 */ \
  ROW(hash,        formula)  /* (key, counters)                                                 */ \
  ROW(elementwise, formula)  /* (a, ...)                                                        */ \
  ROW(pair,        formula)  /* (real, imaginary): complex numbers                              */ \
  ROW(part,        formula)  /* (z; 1 for the imaginary one)                                    */ \
  ROW(composite,   formula)  /* (value, inputs...; rule, parameters...): the value              */ \
  ROW(view,        formula)  /* (x; source and step for each axis, a start for each axis of x)  */ \
  ROW(update,      kernel)   /* (target, values; as for a view of the target, then its shape)   */ \
  ROW(cycle,       formula)  /* (x; axis, start)                                                */ \
  ROW(reshape,     formula)  /* (x; [1 if it stops gradients])                                  */ \
  ROW(concatenate, formula)  /* (pieces...; axis)                                               */ \
  ROW(copy,        kernel)   /* (x)                                                             */ \
  ROW(transfer,    kernel)   /* (x; the place it leaves, the place it goes to)                  */ \
  ROW(barrier,     formula)  /* (x, others...): x, after the others                             */ \
  ROW(check,       formula)  /* (indices; wrap, limit)                                          */ \
  ROW(search,      formula)  /* (table, needles; right)                                         */ \
  ROW(gather,      formula)  /* (x, positions...)                                               */ \
  ROW(scatter,     kernel)   /* (target, values, positions..., [mask]; the updates' shape)      */ \
  ROW(pack,        kernel)   /* (mask)                                                          */ \
  ROW(compact,     kernel)   /* (values, packed mask)                                           */ \
  ROW(reduce,      formula)  /* (x; a bit for each axis joined)                                 */ \
  ROW(scan,        formula)  /* (x; axis)                                                       */ \
  ROW(small_matrix, formula) /* (operands...; task)                                            */ \
  ROW(call,        external) /* (inputs..., slots...; slots, routine, parameters...)            */ \
  ROW(loop,        external) /* (steps, captures..., state..., slots...; slots, most, LoopTest) */ \
  ROW(checkpoint,  formula)  /* (captures..., arguments..., slots...; slots, operands to keep)  */ \
  ROW(custom_vjp,  formula)  /* the same                                                        */ \
  ROW(linear_call, formula)  /* (token, [x], slot; 1)                                           */ \
  ROW(linalg,      formula)  /* (inputs..., slots...; slots, function, parameter)               */ \
  ROW(result,      external) /* (node, slot; which): one of several results                        */
// clang-format on

enum class Primitive : std::uint8_t {
#define WEFT_ROW(name, storage) name,
  WEFT_PRIMITIVES(WEFT_ROW)
#undef WEFT_ROW
};

std::string_view name_of(Primitive primitive);

#define WEFT_ROW(name, storage) Storage::storage,
inline constexpr std::array storages{WEFT_PRIMITIVES(WEFT_ROW)};
#undef WEFT_ROW

constexpr Storage storage_of(Primitive kind) { return storages[static_cast<std::size_t>(kind)]; }

constexpr bool needs_memory(Primitive kind) { return storage_of(kind) != Storage::formula; }

/// Whether each element comes from those of the operands at its own position.
constexpr bool is_pointwise(Primitive kind) {
  return kind == Primitive::elementwise || kind == Primitive::pair || kind == Primitive::part;
}

/// The longest side of a matrix whose factorisations and products are written out in a kernel.
inline constexpr std::int64_t most_small_side = 6;

/// What ends a loop before it has taken all its steps.
enum class LoopTest : std::uint8_t {
  none,
  whole,  ///< its first state, a 0-d bool, is false
  each,   ///< all of its first state is false. A step changes nothing for an element where that is
};

/// The most steps of a loop for which no bound is known.
inline constexpr std::int64_t any_steps = std::int64_t{1} << 48;

/// A packed mask is, for each block of the mask and for its end, the int64 count of true elements
/// before it; and then one bit for each element, in whole blocks.
struct PackedMask {
  static constexpr std::int64_t block = 4096;
  std::int64_t length;

  constexpr std::int64_t blocks() const { return (length + block - 1) / block; }
  constexpr std::int64_t count_offset() const { return 8 * blocks(); }
  constexpr std::int64_t bits_offset() const { return count_offset() + 8; }
  constexpr std::int64_t bytes() const { return bits_offset() + blocks() * (block / 8); }
};

/// Whether Weft may store a value that nobody asked for. It never stores one that is much larger
/// than the largest array under it, `footprint`, as all pairs of points would be.
constexpr bool may_store(std::int64_t size, std::int64_t footprint) {
  return size <= 4 * footprint + 4096;
}

/// The footprint of an array that is made by formula, and so may be vast at no cost.
constexpr std::int64_t formula_footprint(std::int64_t size) {
  constexpr std::int64_t most = std::int64_t{1} << 25;
  return size < most ? size : most;
}

}  // namespace weft::ir
