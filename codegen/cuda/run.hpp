// Neighbouring points that one thread takes, so that it can load and store them as vectors.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/cpu/strides.hpp"
#include "codegen/cuda/scope.hpp"

namespace weft::codegen::cuda {

class Run {
 public:
  /// Takes `width` points along the axis from `first` on, and loads what is contiguous there.
  /// Points past the end are not live.
  Run(const Scope& scope, int axis, int width, std::string first);

  /// Emits a loop over the points. `k` counts them.
  void each(const std::function<void(Scope& point, const std::string& k)>& body) const;
  /// From now on the value is taken from this array, which has an element for each point.
  void keep(ir::ValueId id, std::string array) { kept_.emplace_back(id, std::move(array)); }
  /// Does the kernel's stores.
  void store();

 private:
  Scope scope_, start_;
  int axis_, width_;
  std::string first_, count_;
  Strides strides_;
  std::vector<std::pair<ir::ValueId, std::string>> kept_;
  /// Searches for consecutive needles, and their results at the first point.
  std::vector<std::pair<ir::ValueId, std::string>> searches_;
};

}  // namespace weft::codegen::cuda
