// The work that can be queued on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include <weft/dtype.hpp>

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

/// `count` products of row-major matrices, through cuBLAS. The results lie one after another.
struct Product {
  struct Matrices {
    const std::byte* first;
    int lead;  ///< from one row to the next, or if transposed, one column
    bool transposed;
    std::int64_t stride;  ///< from one matrix to the next; not negative
  };

  DType dtype;  ///< of the operands. 16-bit floats give float32
  int count, rows, inner, columns;
  Matrices a, b;
  std::byte* result;
};

using Command = std::variant<Launch, Clear, Product>;
using Commands = std::span<const Command>;

}  // namespace weft::runtime::cuda
