// Turns a kernel or a sort into CUDA C, and says how to launch it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel/kernel.hpp"
#include "ir/plan/plan.hpp"

namespace weft::codegen::cuda {

struct Options {
  bool deterministic = false;  ///< float scans and scatters give the same bits on every run
};

/// The last words of the argument: integers that differ from one launch to the next, and then where
/// each region of the scratch starts.
using Extras = std::vector<std::int64_t>;

/// Every entry takes one argument, by value: a struct of `count` 64-bit words, which lie as
/// follows. A buffer is its address, and a number its bits. A check is the address of a word that
/// starts as 0, and takes the greatest bad index as a uint64.
///
/// A buffer is aligned to its element. One that is scattered to may be reached in aligned 4-byte
/// words, so its allocation is padded to those. Scratch is aligned to 256 bytes.
struct Arguments {
  explicit Arguments(const ir::Kernel& kernel);
  /// The input and then the output, which do not overlap.
  explicit Arguments(const ir::Sort& sort);

  int numbers, checks, sizes, scratch, extras, count;  ///< the buffers start at 0
};

/// A one-dimensional launch, with no dynamic shared memory.
struct Launch {
  std::string entry;
  std::uint32_t blocks = 1, threads = 1;
  Extras extras{};
};

/// The launches run in order, on one stream. The first `zeroed_bytes` of the scratch are cleared
/// before the first.
struct Schedule {
  std::vector<Launch> launches;
  std::int64_t scratch_bytes = 0, zeroed_bytes = 0;
};

/// A translation unit that includes nothing, to be compiled with `--fmad=false -std=c++17`. It does
/// not depend on the kernel's size arguments, or on a sort's rows and length.
std::string generate(const ir::Kernel& kernel, Options options);
std::string generate(const ir::Sort& sort);

Schedule schedule(const ir::Kernel& kernel, std::span<const std::int64_t> sizes, Options options);
Schedule schedule(const ir::Sort& sort);

}  // namespace weft::codegen::cuda
