// Neighbouring points that one thread takes, so that it can load and store them as vectors.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codegen/cuda/loops/scope.hpp"
#include "ir/kernel/strides.hpp"

namespace weft::codegen::cuda {

/// `runs` runs of `width` points, whose starts lie `gap` apart. Both are powers of two.
struct Spread {
  int width = 1, runs = 1;
  std::string gap = "0";
  bool whole = false;  ///< no point lies past the end

  int points() const { return width * runs; }
};

class Run {
 public:
  /// Takes points along the axis from `first` on. Those past the end are not live.
  Run(const Scope& scope, int axis, Spread spread, std::string first);

  /// Loads all that the targets need and that is contiguous, as far as registers allow.
  void load(std::span<const ir::ValueId> targets);
  /// From now on the value is taken from this array, which has an element for each point.
  void keep(ir::ValueId id, std::string array) { kept_.emplace(id, std::move(array)); }
  const Kept& kept() const { return kept_; }

  /// Emits a loop over the points. `k` counts them.
  void each(const std::function<void(Scope& point, const std::string& k)>& body) const;
  /// The condition that point `k` lies before the end, in an idle thread too. Empty stands for
  /// true.
  std::string holds(const std::string& k) const;
  /// Does the kernel's stores.
  void store();

 private:
  std::string offset(const std::string& k) const;

  Scope scope_, start_;
  int axis_;
  Spread spread_;
  std::string first_, left_;
  ir::Strides strides_;
  Kept kept_;
  /// Searches for consecutive needles, and their results at the first point.
  std::vector<std::pair<ir::ValueId, std::string>> searches_;
};

}  // namespace weft::codegen::cuda
