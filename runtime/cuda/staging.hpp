// Copies between a GPU and the host's ordinary memory.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "runtime/cuda/context.hpp"

namespace weft::runtime::cuda {

/// A GPU can only copy pinned memory. So a large array passes through two pinned pieces in turn:
/// the host's threads work on one while the GPU works on the other.
class Staging {
 public:
  explicit Staging(Context& context) : context_(context) {}

  /// These return when they are done with the host's memory.
  void upload(std::byte* destination, const std::byte* source, std::size_t bytes);
  void download(std::byte* destination, const std::byte* source, std::size_t bytes);

 private:
  struct Piece {
    void* memory = nullptr;
    CUevent copied = nullptr;
  };

  /// Holds the lock if a copy is to be staged. If another has it, this one goes directly.
  std::unique_lock<std::mutex> admit(const std::byte* host_memory, std::size_t bytes);
  /// The piece for the bytes at this offset, once the GPU has finished with it.
  Piece& idle_piece(std::size_t offset);
  void mark(const Piece& piece);

  Context& context_;
  const Driver& cuda_ = context_.cuda;
  std::mutex mutex_;
  std::array<Piece, 2> pieces_;
};

}  // namespace weft::runtime::cuda
