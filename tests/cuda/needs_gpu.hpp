// Marks the tests that need a GPU, real or simulated.
#pragma once

#include <doctest/doctest.h>
#include <weft/weft.hpp>

namespace weft::test {

inline const Device cpu = Device::cpu(), gpu = Device::cuda();

inline Array counting(Device device) { return array({1.0f, 2.0f, 3.0f}).to(device); }

/// Whether there are so many GPUs. If not, says that the test is skipped, and why.
inline bool has_gpus(int count = 1) {
  try {
    static_cast<void>(array(0).to(Device::cuda(count - 1)));
    return true;
  } catch (const DeviceError& error) {
    MESSAGE(fmt::format("skipped: {}", error.what()));
    // Where there is one, an error is not a reason to skip.
    CHECK(cuda_device_count() < count);
    return false;
  }
}

}  // namespace weft::test
