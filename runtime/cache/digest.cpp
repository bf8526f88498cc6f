#include "runtime/cache/digest.hpp"

// Compiled in, which spares every program the loading of one more library.
#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

namespace weft::runtime {

Digest Digest::of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace weft::runtime
