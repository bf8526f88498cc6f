// A plan's steps, made ready to run on a GPU.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "codegen/cuda/generate.hpp"
#include "engine/backend/cuda/kernels.hpp"
#include "engine/backend/program.hpp"

namespace weft::engine {

/// What `set_deterministic` last said.
inline constinit std::atomic<bool> wants_determinism = false;

class CudaSteps {
 public:
  /// Compiles or loads every kernel, and may replace `plan` as `load_plan` does. It outlives this.
  CudaSteps(ir::Plan& plan, CudaTarget target);

  std::size_t scratch_bytes() const { return check_bytes_ + step_bytes_; }

  /// Queues the kernels, and does not wait.
  void run(const Bindings& bindings) const;

 private:
  struct Ready {
    SharedModule module;
    codegen::cuda::Schedule schedule{};
    std::vector<runtime::cuda::Function> functions{};  ///< for each launch
  };

  /// All the work of one run.
  struct Agenda {
    std::vector<runtime::cuda::Command> commands;
    std::vector<std::uint64_t> words;  ///< the launches' arguments; it never has to grow
    std::vector<std::size_t> ends;     ///< of each step's commands
  };

  Agenda list(const Bindings& bindings) const;
  void list_launches(const ir::Step& step, const Ready& ready, const Bindings& bindings,
                     Agenda& agenda) const;
  void run_traced(const Agenda& agenda) const;

  const ir::Plan& plan_;
  runtime::cuda::Gpu& gpu_;
  std::vector<Ready> steps_;
  std::unique_ptr<runtime::cuda::GraphQueue> graphs_;  ///< ends before the modules that it uses
  std::vector<runtime::TraceEvent> events_;  ///< for each step, if a timeline is being written
  // The scratch holds a word for each check, and then what the steps use in turn.
  std::size_t check_bytes_ = 0, step_bytes_ = 0;
  std::size_t launches_ = 0, words_ = 0;
};

}  // namespace weft::engine
