// What a device asks of a routine: work that a library does on whole arrays in memory.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <weft/array.hpp>

#include "codegen/cuda/launch/launches.hpp"
#include "ir/plan/plan.hpp"
#include "runtime/cuda/command.hpp"

namespace weft::engine {

/// The addresses of a call's inputs, and then of its results. All are dense and in row-major order.
struct CallBuffers {
  std::byte* operator[](std::size_t k) const { return all[chosen[k]]; }

  std::span<std::byte* const> all;
  std::span<const int> chosen;
};

struct CpuWork {
  /// Must not throw, since earlier steps may have overwritten their inputs.
  std::function<void(CallBuffers buffers, std::byte* scratch)> run;
  std::size_t scratch_bytes = 0;
};

/// Kernels, calls of a library, or the one and then the other.
struct GpuWork {
  /// CUDA C that serves every size. Its entries take what codegen/cuda/generate.hpp says.
  std::string source{};
  codegen::cuda::Schedule schedule{};
  std::function<void(CallBuffers buffers, int device, std::vector<runtime::cuda::Command>&)>
      add_calls{};
};

class Routine : public ir::NoFormula {
 public:
  std::string label(const ir::Node& node) const override = 0;
  virtual CpuWork on_cpu(const ir::Call& call, int threads) const = 0;
  virtual GpuWork on_gpu(const ir::Call& call) const = 0;

  /// What a call that comes from a file is on these operands, if its form depends on their device,
  /// their sizes or the machine's libraries. It gets no more checks than the routine gives it.
  virtual std::optional<Array> restored(const ir::Node& /*node*/,
                                        const Arrays& /*operands*/) const {
    return {};
  }

 protected:
  ~Routine() = default;
};

inline const Routine& routine_of(const ir::Call& call) {
  return static_cast<const Routine&>(*call.routine);
}

}  // namespace weft::engine
