// Turns a kernel or a sort into CUDA C, and says how to launch it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/plan.hpp"

namespace weft::codegen::cuda {

struct Options {
  bool deterministic = false;  ///< float scans and scatters give the same bits on every run
};

/// Integers that differ from one launch to the next.
using Extras = std::array<std::int64_t, 4>;

/// Every entry takes one argument, by value: a struct of `count` 64-bit words, which lie as follows.
/// A buffer is its address, and a number its bits. A check is the address of a word that starts as
/// 0, and takes the greatest bad index as a uint64.
///
/// A buffer is aligned to its element. One that is scattered to may be reached in aligned 4-byte
/// words, so its allocation is padded to those. Scratch is aligned to 256 bytes.
struct Arguments {
  explicit Arguments(const ir::Kernel& kernel)
      : Arguments(static_cast<int>(kernel.buffers.size()), kernel.numbers, kernel.checks,
                  kernel.sizes) {}
  /// The input and then the output, which do not overlap.
  explicit Arguments(const ir::Sort& /*sort*/) : Arguments(2, 0, 0, 0) {}

  int numbers, checks, sizes, scratch, extras, count;  ///< the buffers start at 0

 private:
  Arguments(int buffer_count, int number_count, int check_count, int size_count)
      : numbers(buffer_count),
        checks(numbers + number_count),
        sizes(checks + check_count),
        scratch(sizes + size_count),
        extras(scratch + 1),
        count(extras + static_cast<int>(Extras{}.size())) {}
};

/// A one-dimensional launch, with no dynamic shared memory.
struct Launch {
  std::string_view entry;  ///< a literal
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
