#include "runtime/cuda/staging.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/threads/thread_pool.hpp"

namespace weft::runtime::cuda {
namespace {

constexpr std::size_t piece_bytes = 8 << 20, share_bytes = 512 << 10;

void copy_in_parallel(void* destination, const void* source, std::size_t bytes) {
  std::atomic<std::size_t> next = 0;
  const auto take_shares = [&](int /*worker*/) {
    for (std::size_t at = 0; (at = next.fetch_add(share_bytes)) < bytes;) {
      std::memcpy(static_cast<char*>(destination) + at, static_cast<const char*>(source) + at,
                  std::min(share_bytes, bytes - at));
    }
  };
  run_workers(std::min<int>(thread_count(), piece_bytes / share_bytes), std::cref(take_shares));
}

}  // namespace

void Staging::upload(std::byte* destination, const std::byte* source, std::size_t bytes) {
  const auto queue = [&](std::size_t offset, const void* from, std::size_t count) {
    context_.call("cuMemcpyHtoDAsync", cuda_.cuMemcpyHtoDAsync, address(destination + offset), from,
                  count, context_.stream().handle);
  };
  const std::unique_lock staged = admit(source, bytes);
  if (!staged) {
    queue(0, source, bytes);
    return context_.wait();
  }
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const std::size_t count = std::min(piece_bytes, bytes - offset);
    const Piece& piece = idle_piece(offset);
    copy_in_parallel(piece.memory, source + offset, count);
    queue(offset, piece.memory, count);
    mark(piece);
  }
}

void Staging::download(std::byte* destination, const std::byte* source, std::size_t bytes) {
  const auto queue = [&](void* to, std::size_t offset, std::size_t count) {
    context_.call("cuMemcpyDtoHAsync", cuda_.cuMemcpyDtoHAsync, to, address(source + offset), count,
                  context_.stream().handle);
  };
  const std::unique_lock staged = admit(destination, bytes);
  if (!staged) {
    queue(destination, 0, bytes);
    return context_.wait();
  }
  const auto fetch = [&](std::size_t offset) {
    const Piece& piece = idle_piece(offset);
    queue(piece.memory, offset, std::min(piece_bytes, bytes - offset));
    mark(piece);
  };
  fetch(0);
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    if (offset + piece_bytes < bytes) fetch(offset + piece_bytes);
    copy_in_parallel(destination + offset, idle_piece(offset).memory,
                     std::min(piece_bytes, bytes - offset));
  }
}

std::unique_lock<std::mutex> Staging::admit(const std::byte* host_memory, std::size_t bytes) {
  CUdeviceptr pinned = 0;
  if (bytes < piece_bytes ||
      context_.attempt(cuda_.cuPointerGetAttribute, &pinned, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                       address(host_memory)) != CUDA_ERROR_INVALID_VALUE) {
    return {};
  }
  return {mutex_, std::try_to_lock};
}

Staging::Piece& Staging::idle_piece(std::size_t offset) {
  Piece& piece = pieces_[offset / piece_bytes % pieces_.size()];
  if (piece.copied == nullptr)
    context_.call("cuEventCreate", cuda_.cuEventCreate, &piece.copied, CU_EVENT_DISABLE_TIMING);
  if (piece.memory == nullptr)
    context_.call("cuMemHostAlloc", cuda_.cuMemHostAlloc, &piece.memory, piece_bytes, 0);
  context_.call("cuEventSynchronize", cuda_.cuEventSynchronize, piece.copied);
  return piece;
}

void Staging::mark(const Piece& piece) {
  context_.call("cuEventRecord", cuda_.cuEventRecord, piece.copied, context_.stream().handle);
}

}  // namespace weft::runtime::cuda
