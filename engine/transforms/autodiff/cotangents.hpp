// The running sums of a backward pass.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/graph/watcher.hpp"
#include "engine/transforms/autodiff/differential.hpp"

namespace weft::transforms {

struct Slot {
  std::size_t number;
  /// Whether a rule at or before the array multiplies by a slope, so that selections matter.
  bool tracked;
};

/// For each array that a tape watches. The entry of a node that has been freed stays, but
/// is only looked up after a later node at that address has replaced it.
using Slots = std::unordered_map<const Node*, Slot>;

/// Some of an array's elements: for each axis, the first position and the one past the last.
using Box = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// For each array of one tape, the sum of what its uses have sent back so far. Sums of 16-bit
/// floats are kept in float32.
class Cotangents {
 public:
  Cotangents(const Watcher& tape, Slots slots) : tape_(tape), slots_(std::move(slots)) {}

  /// Whether `x` depends on the tape's variables. Only such an array may be added to.
  bool wants(const Array& x) const { return is_watched_by(Handle::node(x), tape_); }

  std::size_t slot_of(const Array& x) const { return slots_.at(&Handle::node(x)).number; }
  bool tracks(const Array& x) const { return slots_.at(&Handle::node(x)).tracked; }

  /// Adds `g`, summed over the axes along which `x` broadcasts to it.
  void add(const Array& x, Differential g);

  /// Adds `g` at `positions`, as a scatter does, into the one sum that `x` has.
  void add_at(const Array& x, std::span<const Array> positions, const Differential& g);

  /// Says that what has been added to `x` selects all of this box, or all that lies outside it.
  /// Once such parts cover `x`, as a stencil's do, its sum needs no mask.
  void cover(const Array& x, const Box& box, bool inside);

  /// The finished sum, or nothing if it is zero.
  MaybeDifferential take(const Array& x);

 private:
  const Watcher& tape_;
  Slots slots_;
  std::unordered_map<std::size_t, MaybeDifferential> sums_;
  std::unordered_map<std::size_t, std::vector<Box>> holes_;  ///< that `cover` has left
};

/// Whether these positions are an iota that never repeats one.
bool is_ramp(const Array& positions);

}  // namespace weft::transforms
