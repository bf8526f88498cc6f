// For libFuzzer. Any bytes are an IOError, or a bundle that can be written and read again.
#include "runtime/cache/bundle.hpp"

#include <cstdlib>
#include <cstring>

#include <weft/error.hpp>

namespace weft::runtime {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::size_t checksum_at = 8, size_at = 24, header_bytes = 40;

/// The body behind a header that vouches for it, since no fuzzer would guess the checksum.
Bytes sealed(std::span<const std::byte> body) {
  Bytes file = serialise({});
  file.resize(header_bytes);
  file.insert(file.end(), body.begin(), body.end());
  const std::uint64_t size = file.size();
  std::memcpy(&file[size_at], &size, sizeof size);
  const Digest checksum = Digest::of(std::span(file).subspan(size_at));
  std::memcpy(&file[checksum_at], &checksum, sizeof checksum);
  return file;
}

void check(std::span<const std::byte> file) {
  std::optional<Bundle> bundle;
  try {
    bundle = parse_bundle(file);
  } catch (const IOError&) {
  }
  if (!bundle) return;
  const Bytes written = serialise(*bundle);
  if (parse_bundle(written).value().targets != bundle->targets) std::abort();
}

}  // namespace
}  // namespace weft::runtime

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace weft::runtime;
  static const Bytes sample = serialise({"build", {{"target", {}}}});
  static const bool seals = sealed(std::span(sample).subspan(header_bytes)) == sample;
  if (!seals) std::abort();  // the header has changed
  check({data, size});
  check(sealed({data, size}));
  return 0;
}
