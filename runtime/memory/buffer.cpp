#include "runtime/memory/buffer.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cuda/gpu.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/guard_pages.hpp"

namespace weft::runtime {
namespace {

void count_allocation(std::int64_t bytes) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::int64_t live = counters.bytes_live.fetch_add(bytes, relaxed) + bytes;
  std::int64_t peak = counters.bytes_peak.load(relaxed);
  while (peak < live && !counters.bytes_peak.compare_exchange_weak(peak, live, relaxed)) {
  }
}

/// Null on failure.
std::byte* allocate(std::size_t bytes, int device) {
  if (bytes > largest_block) return nullptr;
  if (device != on_host) return cuda::gpu(device).allocate(bytes);
  if (const Guard end = chosen_guard(); end != Guard::none) return new_guarded(bytes, end);
  return take_block(bytes);
}

}  // namespace

Buffer::Buffer(std::size_t bytes, int device)
    : data_(allocate(bytes, device)), bytes_(bytes), device_(device), borrowed_(false) {
  if (!data_) {
    throw OutOfMemory(fmt::format(
        "cannot allocate {} bytes{}, with {} bytes in use by arrays", bytes,
        device == on_host ? "" : fmt::format(" on cuda:{}", device), counters.bytes_live.load()));
  }
  count_allocation(static_cast<std::int64_t>(bytes));
}

Buffer::Buffer(const void* data, std::size_t bytes, std::shared_ptr<const void> owner, int device)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))),
      bytes_(bytes),
      device_(device),
      borrowed_(true),
      owner_(std::move(owner)) {}

Buffer::~Buffer() {
  if (owner_ && device_ != on_host) cuda::wait_quietly(device_);
  if (borrowed_) return;
  counters.bytes_live.fetch_sub(static_cast<std::int64_t>(bytes_), std::memory_order_relaxed);
  if (device_ != on_host) {
    cuda::free(device_, data_, bytes_);
  } else if (chosen_guard() == Guard::none) {
    give_back_block(data_, bytes_);
  } else {
    delete_guarded(data_, bytes_);
  }
}

void Buffer::detach() {
  const std::shared_ptr<Buffer> copy = duplicate(*this, device_);
  std::swap(data_, copy->data_);
  std::swap(borrowed_, copy->borrowed_);
}

void read(const Buffer& source, void* destination) {
  if (source.device() != on_host) {
    cuda::gpu(source.device()).download(destination, source.data(), source.bytes());
  } else if (source.bytes() > 0 && source.data() != destination) {
    std::memmove(destination, source.data(), source.bytes());
  }
}

std::shared_ptr<Buffer> duplicate(const Buffer& source, int device) {
  auto result = std::make_shared<Buffer>(source.bytes(), device);
  if (device == on_host) {
    read(source, result->data());
  } else if (source.device() == device) {
    cuda::gpu(device).copy(result->data(), source.data(), source.bytes());
  } else {
    const auto staged = source.device() == on_host ? nullptr : duplicate(source, on_host);
    cuda::gpu(device).upload(result->data(), (staged ? *staged : source).data(), source.bytes());
  }
  return result;
}

void release_pool() {
  release_blocks();
  cuda::release_pools();
}

}  // namespace weft::runtime
