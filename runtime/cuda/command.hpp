// The work that can be queued on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <variant>

namespace weft::runtime::cuda {

/// A kernel's entry point. It is valid while its module lives.
enum class Function : std::uintptr_t {};

struct Launch {
  Function function;
  std::uint32_t blocks, threads;
  std::span<const std::uint64_t> arguments;  ///< the bytes of the kernel's one parameter
};

/// Sets at least one byte to 0.
struct Clear {
  std::byte* memory;
  std::size_t bytes;
};

/// Copies words from the host, and waits for that.
struct Upload {
  std::byte* memory;
  std::span<const std::uint64_t> words;
};

/// A call of a library that queues work on the CUstream that it is given. It is made with the GPU's
/// context current, and may throw.
using LibraryCall = std::function<void(void* stream)>;

using Command = std::variant<Launch, Clear, Upload, LibraryCall>;
using Commands = std::span<const Command>;

}  // namespace weft::runtime::cuda
