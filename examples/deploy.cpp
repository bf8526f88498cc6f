// Compile once, and run where there is no compiler.
//
//     deploy record FILE    on the build machine: runs a small input, and saves a bundle
//     deploy run FILE       on the target: runs other sizes from the bundle
//
// Try the second with WEFT_COMPILE=0, or with libweft_llvm.so removed.
#include <cmath>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

namespace {

/// The root mean square of each sensor's readings.
wf::Array loudness(const wf::Array& readings) { return readings.square().mean(1).sqrt(); }

/// Sensor k swings between -k and k, so its loudness is k.
bool measure(int sensors, int samples) {
  std::vector<float> readings;
  for (int k = 0; k < sensors; ++k) {
    for (int t = 0; t < samples; ++t) readings.push_back(static_cast<float>(t % 2 == 0 ? k : -k));
  }
  const wf::Array result = loudness(wf::borrow(readings, {sensors, samples}));
  fmt::print("{} sensors, {} samples: {}\n", sensors, samples, result);
  const std::vector<float> values = result.to_vector<float>();
  for (int k = 0; k < sensors; ++k) {
    if (std::abs(values[k] - static_cast<float>(k)) > 1e-4F) return false;
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view mode = count == 3 ? arguments[1] : "";
  if (mode == "record") {
    if (!measure(4, 100)) return 1;
    wf::cache::save_bundle(arguments[2], {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"});
  } else if (mode == "run") {
    wf::cache::load_bundle(arguments[2]);
    if (!measure(3, 1) || !measure(1, 50) || !measure(6, 1'000'000)) return 1;
  } else {
    fmt::print(stderr, "usage: deploy record|run FILE\n");
    return 2;
  }
  fmt::print("compiled {} kernels, and loaded {}\n", wf::stats().kernels_compiled,
             wf::stats().kernels_loaded);
} catch (const wf::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
