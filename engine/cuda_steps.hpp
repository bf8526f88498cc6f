// A plan's steps, made ready to run on a GPU.
#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "codegen/cuda/generate.hpp"
#include "engine/cuda_kernels.hpp"
#include "engine/program.hpp"

namespace weft::engine {

/// What `set_deterministic` last said.
inline constinit std::atomic<bool> wants_determinism = false;

class CudaSteps {
 public:
  /// Compiles or loads every kernel. `plan` outlives this.
  CudaSteps(const ir::Plan& plan, CudaTarget target);

  std::size_t scratch_bytes() const { return check_bytes_ + step_bytes_; }

  /// Queues the kernels, and waits for them only if they check indices.
  void run(const Bindings& bindings) const;

 private:
  struct Ready {
    SharedModule module;
    codegen::cuda::Schedule schedule;
    std::vector<runtime::cuda::Function> functions{};  ///< for each launch
  };

  void launch(const ir::Step& step, const Ready& ready, const Bindings& bindings,
              std::vector<std::uint64_t>& arguments) const;

  const ir::Plan& plan_;
  runtime::cuda::Gpu& gpu_;
  std::vector<Ready> steps_;
  // The scratch holds a word for each check, and then what the steps use in turn.
  std::size_t check_bytes_, step_bytes_ = 0;
  std::size_t most_arguments_ = 0;
};

}  // namespace weft::engine
