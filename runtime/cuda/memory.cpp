#include "runtime/cuda/memory.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/system/guard_pages.hpp"

namespace weft::runtime::cuda {
namespace {

constexpr std::size_t least_block = 512;

std::size_t block_for(std::size_t bytes) { return std::bit_ceil(std::max(bytes, least_block)); }

}  // namespace

Memory::Memory(Context& context, bool has_pools) : context_(context) {
  if (!has_pools) return;
  CUmemPoolProps kind{};
  kind.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  kind.location.id = context.ordinal();
  context.call("cuMemPoolCreate", cuda_.cuMemPoolCreate, &pool_, &kind);
  // By default every wait would hand the idle memory back.
  cuuint64_t kept = std::numeric_limits<cuuint64_t>::max();
  context.call("cuMemPoolSetAttribute", cuda_.cuMemPoolSetAttribute, pool_,
               CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
}

std::byte* Memory::allocate(std::size_t bytes) {
  // An atomic update of a byte rewrites the word around it.
  std::size_t padded = std::max<std::size_t>((bytes + 3) / 4 * 4, 4);
  if (Shelf* const shelf = shelf_for(bytes)) {
    const std::scoped_lock lock(mutex_);
    if (shelf->count > 0) return reinterpret_cast<std::byte*>(shelf->blocks[--shelf->count]);
    padded = block_for(bytes);
  }
  CUdeviceptr block = 0;
  const auto take = [&] {
    if (pool_ == nullptr) return context_.attempt(cuda_.cuMemAlloc, &block, padded);
    return context_.attempt(cuda_.cuMemAllocFromPoolAsync, &block, padded, pool_,
                            context_.stream().handle);
  };
  CUresult result = take();
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    release();
    result = take();
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  context_.check("allocating", result);
  return reinterpret_cast<std::byte*>(block);
}

void Memory::free(std::byte* memory, std::size_t bytes) noexcept {
  if (Shelf* const shelf = shelf_for(bytes)) {
    const std::scoped_lock lock(mutex_);
    if (shelf->count < shelf->blocks.size()) {
      shelf->blocks[shelf->count++] = address(memory);
      return;
    }
  }
  give_back(address(memory));
}

void Memory::release() {
  {
    const std::scoped_lock lock(mutex_);
    for (Shelf& shelf : shelves_) {
      while (shelf.count > 0) give_back(shelf.blocks[--shelf.count]);
    }
  }
  context_.wait();
  if (pool_ != nullptr) context_.call("cuMemPoolTrimTo", cuda_.cuMemPoolTrimTo, pool_, 0);
}

// Under WEFT_GUARD every block is fresh and exact, for the tools that watch memory.
Memory::Shelf* Memory::shelf_for(std::size_t bytes) {
  const std::size_t number = std::countr_zero(block_for(bytes) / least_block);
  const bool is_kept =
      number < shelves_.size() && chosen_guard() == Guard::none && !inherited_driver();
  return is_kept ? &shelves_[number] : nullptr;
}

// A block stays allocated if it is not known to be idle.
void Memory::give_back(CUdeviceptr block) noexcept {
  if (context_.repay() != CUDA_SUCCESS) return;
  if (pool_ != nullptr) {
    context_.attempt(cuda_.cuMemFreeAsync, block, context_.stream().handle);
  } else if (context_.wait_quietly()) {
    context_.attempt(cuda_.cuMemFree, block);
  }
}

}  // namespace weft::runtime::cuda
