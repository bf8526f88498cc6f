#include "engine/graph/place.hpp"

#include "engine/graph/access.hpp"
#include "engine/graph/fail.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft::engine {

using detail::Access;

int checked_place(Device device) {
  const int place = Access::ordinal(device);
  if (place != runtime::on_host) runtime::cuda::gpu(place);
  return place;
}

int default_place() { return checked_place(default_device()); }

void raise_mixed_places(int a, int b) {
  throw DeviceError(fmt::format("operands are on {} and on {}: move one to the other with .to()",
                                Access::device(a), Access::device(b)));
}

void admit(const char* operation, std::span<const std::byte> memory, int gpu) {
  if (!runtime::cuda::gpu(gpu).reaches(memory)) {
    ops::fail<DeviceError>(operation, "cuda:{} cannot reach the {} bytes at {}", gpu, memory.size(),
                           fmt::ptr(memory.data()));
  }
  runtime::cuda::gpu(gpu).follow_host();
}

}  // namespace weft::engine
