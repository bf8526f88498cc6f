// Turns a kernel or a sort into CUDA C, and says how to launch it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codegen/cuda/loops/sort.hpp"

namespace weft::codegen::cuda {

// Every entry takes one argument, by value: a struct of 64-bit words. They are the buffers'
// addresses, the numbers' bits, the checks, the sizes, the scratch's address, and the launch's
// extras. A check is the address of a word that starts as 0, and takes the greatest bad index as a
// uint64.
//
// A buffer is aligned to its element. One that is scattered to may be reached in aligned 4-byte
// words, so its allocation is padded to those. Scratch is aligned to 256 bytes.

/// CUDA 12.0 passes no more. An entry whose argument is longer takes its address on the GPU.
inline constexpr std::size_t most_argument_words = 512;

/// A translation unit that includes nothing, to be compiled with `--fmad=false -std=c++17`. It does
/// not depend on the kernel's size arguments, or on a sort's rows and length.
std::string generate(const ir::Kernel& kernel, Options options);
std::string generate(const Sort& sort);

Schedule schedule(const ir::Kernel& kernel, std::span<const std::int64_t> sizes, Options options);
Schedule schedule(const Sort& sort);

}  // namespace weft::codegen::cuda
