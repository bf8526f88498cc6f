// CUDA C to a loadable image, through an NVRTC that is opened on first use.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "runtime/cuda/gpu.hpp"

namespace weft::runtime::cuda {

/// The options that results depend on: IEEE arithmetic, with no contraction.
inline constexpr const char* language_options[] = {"--std=c++17", "--fmad=false", "--ftz=false",
                                                   "--prec-div=true", "--prec-sqrt=true"};

struct Compilation {
  std::vector<std::byte> image;  ///< empty if the source does not compile
  std::string log;
};

struct NvrtcVersion {
  int major = 0, minor = 0;
  std::vector<int> architectures;
};

/// Of the newest that is installed and suits such a driver. Throws a DeviceError if there is none.
NvrtcVersion newest_nvrtc(int driver_version = 13000);

/// Gives a cubin, or PTX for a GPU that is newer than NVRTC. It needs no GPU, but a large stack.
/// Throws a DeviceError if there is no NVRTC that suits the GPU and its driver.
Compilation compile(const std::string& source, const Properties& gpu,
                    std::span<const char* const> more_options = {});

}  // namespace weft::runtime::cuda
