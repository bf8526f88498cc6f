// Tangents or cotangents as part of a loop's state.
#pragma once

#include <vector>

#include "engine/transforms/autodiff/differential.hpp"
#include "ir/graph/graph.hpp"

namespace weft::transforms {

/// Which of some arrays have a differential in the state, and which of those a mask. Both grow
/// until they serve the first step and each later one.
class Carried {
 public:
  explicit Carried(Arrays owners) : owners_(std::move(owners)), parts_(owners_.size()) {}

  /// Makes room for these, and says whether that took more. A mask is kept only where it `matters`.
  bool admit(Differentials differentials, const std::vector<bool>& matters);

  Arrays pack(Differentials differentials) const;
  std::vector<MaybeDifferential> unpack(std::span<const Array> arrays) const;

 private:
  struct Part {
    bool has_amounts = false, has_mask = false, was_absent = false;
  };

  Arrays owners_;
  std::vector<Part> parts_;
};

/// Whether a derivative passes through the node.
bool may_carry_derivative(const ir::Node& node);

}  // namespace weft::transforms
