// The history of what a function made from its variables. It is kept apart from the pending graph,
// which evaluation cuts short.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <weft/gradients.hpp>

#include "engine/transforms/autodiff/differential.hpp"

namespace weft::transforms {

/// Records from its construction until `pull_back` or its destruction.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// A new array with the values of `x`, so that other uses of `x` count as constants. If it is
  /// `tracked`, its cotangent says what was selected.
  Array variable(const Array& x, bool tracked = false);

  /// Whether it matters to `x` which of its elements are selected. See Slot.
  bool tracks(const Array& x) const;

  /// The cotangent of each variable, given those of the outputs. It uses the history up.
  std::vector<MaybeDifferential> pull_back(std::span<const Array> outputs, Differentials cotangents,
                                           std::span<const Array> variables);

  /// Ends the recording. From then on `pull_back` leaves the history whole.
  void keep();

 private:
  class History;
  bool is_kept_ = false;
  std::shared_ptr<History> history_;
};

/// The transpose of a linear function of arrays like these, applied to `directions`. It makes a
/// forward rule of a reverse one.
std::vector<MaybeDifferential> transposed(const Function& linear, const Arrays& like,
                                          Differentials directions);

}  // namespace weft::transforms
