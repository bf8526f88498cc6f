// The neighbouring threads that share a row: one, part of a warp, a warp or a block.
#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/launch/launches.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::codegen::cuda {

/// The neighbouring elements that a member takes at a time: 128 bits of float32.
inline constexpr int team_run = 4;

class Team {
 public:
  /// One thread.
  Team() = default;
  /// Enough threads to share these reductions, and the axis `row` if there is one.
  Team(const ir::Kernel& kernel, std::vector<ir::ValueId> reductions, int row = ir::none);

  bool shares(ir::ValueId reduction) const;
  int most() const { return most_; }
  /// Whether its size waits for the launch, as it does for short rows of unknown length.
  bool is_fitted() const { return fitted_; }

  /// Expressions for its size, this thread's place in it, and its number in the launch.
  std::string size() const;
  std::string member() const;
  std::string task() const;

  int size(const Launches& launches) const;
  /// Launches so many teams. It takes the last of the parameters for itself.
  void launch(Launches& launches, const std::string& entry, std::int64_t tasks,
              Parameters parameters = {}) const;

 private:
  std::vector<ir::ValueId> reductions_;
  std::vector<int> axes_;
  int most_ = 1;
  bool fitted_ = false;
};

/// The greatest extent that the axis can have.
std::int64_t longest(const ir::Axis& axis);

}  // namespace weft::codegen::cuda
