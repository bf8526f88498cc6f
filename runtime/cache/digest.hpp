// A hash strong enough to stand for what it was made from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace weft::runtime {

/// 128 bits of XXH3, the same in every process. Proof against accidents, not against an adversary.
struct Digest {
  std::uint64_t high = 0, low = 0;

  static Digest of(std::span<const std::byte> bytes);
  static Digest of(std::string_view text) { return of(std::as_bytes(std::span(text))); }

  /// 32 lower-case digits.
  std::string hex() const;
  bool operator==(const Digest&) const = default;
};

}  // namespace weft::runtime

template <>
struct std::hash<weft::runtime::Digest> {
  std::size_t operator()(const weft::runtime::Digest& digest) const noexcept { return digest.low; }
};
