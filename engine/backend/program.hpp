// A plan made ready to run, on the CPU or on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codegen/cpu/partition.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/system/code.hpp"
#include "runtime/system/trace.hpp"

namespace weft::engine {

/// The memory and numbers of one run. The buffers and the scratch are on the program's device.
struct Bindings {
  std::span<std::byte* const> buffers;     ///< for each of the plan's
  std::span<const std::uint64_t> numbers;  ///< by node
  std::span<std::uint64_t> checks;         ///< all 0; one that fails takes a bad index
  std::byte* scratch;
  runtime::cuda::Mailbox* mailbox = nullptr;  ///< takes the checks' place on a GPU
};

struct CudaTarget {
  int device;
  bool deterministic;
  bool as_graphs = false;  ///< worth it for a program that is run again and again
};
class CudaSteps;

class Program {
 public:
  /// Compiles or loads every kernel. With only a bundle at hand, `plan()` may be another plan for
  /// the same graph.
  Program(ir::Plan plan, int threads);
  Program(ir::Plan plan, int threads, CudaTarget target);
  ~Program();

  const ir::Plan& plan() const { return plan_; }
  int threads() const { return threads_; }
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Only a GPU can fail, which is what makes it safe to overwrite inputs.
  void run(const Bindings& bindings) const;

 private:
  struct Launch {
    std::shared_ptr<const runtime::Code> code;
    codegen::Partition partition;
  };

  void launch(const ir::Step& step, const Launch& launch, const Bindings& bindings) const;

  ir::Plan plan_;
  int threads_;
  const void* library_ = nullptr;
  std::vector<Launch> launches_;           ///< for each step; a sort's is empty
  std::unique_ptr<const CudaSteps> cuda_;  ///< in place of the launches
  std::size_t scratch_bytes_ = 0;
  std::vector<runtime::TraceEvent> events_;  ///< for each step, if a timeline is being written
};

}  // namespace weft::engine
