// A GPU's memory, in the order of its stream.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "runtime/cuda/context.hpp"

namespace weft::runtime::cuda {

/// A pool of Weft's own, so that the settings of the host's stay as they are. A few small blocks
/// are kept in front of it, so that a loop of small steps does not ask the driver at all.
class Memory {
 public:
  Memory(Context& context, bool has_pools);

  /// As `Gpu` describes them.
  std::byte* allocate(std::size_t bytes);
  void free(std::byte* memory, std::size_t bytes) noexcept;
  /// Gives what is idle back to the driver.
  void release();

 private:
  struct Shelf {
    std::array<CUdeviceptr, 32> blocks{};
    std::size_t count = 0;
  };

  /// Null for a size that is not kept.
  Shelf* shelf_for(std::size_t bytes);
  void give_back(CUdeviceptr block) noexcept;

  Context& context_;
  const Driver& cuda_ = context_.cuda;
  CUmemoryPool pool_ = nullptr;  ///< null where the GPU has no pools
  std::mutex mutex_;
  std::array<Shelf, 12> shelves_;  ///< for 512 bytes, and each power of two up to 1 MiB
};

}  // namespace weft::runtime::cuda
