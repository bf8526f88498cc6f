// Divides a kernel into passes, each of one launch or a few.
//
// Blocks cannot wait for each other at will, so a fold that many of them would need, or that is too
// long for a few threads, gets a pass of its own and is left in scratch. The last pass has the
// kernel's effects.
#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/launch/launches.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::codegen::cuda {

struct Pass {
  const ir::Kernel& kernel;
  Options options;
  std::string name;                ///< that its entries' names start with
  std::vector<ir::ValueId> folds;  ///< that it stores, which share a loop; none in the last pass
  std::vector<bool> stored;        ///< by earlier passes
  std::vector<int> axes{};         ///< of its results; the last is the closest in memory
  std::vector<ir::ValueId> roots{};
  std::vector<bool> computed{};  ///< the values that it needs and that are not stored

  /// The values of this kind that it computes.
  std::vector<ir::ValueId> all(ir::Code code) const;
  std::vector<int> axes_without(int axis) const;
  /// Whether a loop's body is small enough to be unrolled freely.
  bool is_light() const;
};

std::vector<Pass> passes_of(const ir::Kernel& kernel, Options options);

/// Whether code that computes these values is small enough to be unrolled freely.
bool is_cheap(const ir::Kernel& kernel, const std::vector<ir::ValueId>& values);

/// The axes in the order that best follows memory, outermost first.
std::vector<int> in_memory_order(const ir::Kernel& kernel, ir::AxisSet axes);

/// Whether a reduction is best done by a team of threads, rather than by one.
bool wants_team(const ir::Kernel& kernel, ir::ValueId reduction);

/// Regions of the scratch. The first few belong to the action, and each fold has two more.
inline constexpr int action_regions = 6;
int results_region(const ir::Kernel& kernel, ir::ValueId fold);
inline int tiles_region(const ir::Kernel& kernel, ir::ValueId fold) {
  return results_region(kernel, fold) + 1;
}
inline int region_count(const ir::Kernel& kernel) { return results_region(kernel, kernel.size()); }

}  // namespace weft::codegen::cuda
