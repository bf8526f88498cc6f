// Takes the place of this folder's other sources where CUDA's headers were not found.
#include <weft/error.hpp>

#include "runtime/cuda/gpu.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace weft::runtime::cuda {
namespace {

[[noreturn]] void refuse() {
  throw DeviceError(
      "this build of Weft has no CUDA: build it again where cuda.h and nvrtc.h are installed");
}

}  // namespace

int gpu_count() noexcept { return 0; }

Properties properties_of(int /*ordinal*/) { refuse(); }

Gpu& gpu(int /*ordinal*/) { refuse(); }

void free(int /*ordinal*/, std::byte* /*memory*/, std::size_t /*bytes*/) noexcept {}

void wait_quietly(int /*ordinal*/) noexcept {}

void follow_host_later(int /*ordinal*/) noexcept {}

void release_pools() {}

NvrtcVersion newest_nvrtc(int /*driver_version*/) { refuse(); }

Compilation compile(const std::string& /*source*/, const Properties& /*gpu*/,
                    std::span<const char* const> /*more_options*/) {
  refuse();
}

}  // namespace weft::runtime::cuda
