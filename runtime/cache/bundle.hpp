// The file format of a bundle: compiled kernels for several targets.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/cache/container.hpp"
#include "runtime/cache/digest.hpp"

namespace weft::runtime {

inline constexpr FileKind bundle_kind{"WEFTBNDL", "a Weft bundle"};

struct Bundle {
  using Images = std::unordered_map<Digest, std::vector<std::byte>>;

  std::string build;  ///< names the code generator that made it
  /// By the target's name, such as "x86-64-v3". The format gives the names and the images no
  /// meaning, so a back end takes the targets that it knows and passes over the others.
  std::map<std::string, Images> targets;
};

/// Equal bundles give equal bytes.
std::vector<std::byte> serialise(const Bundle& bundle);

/// Gives nothing for an intact bundle in another version of the format. Throws an IOError with the
/// cause for anything else that is not what `serialise` gave.
std::optional<Bundle> parse_bundle(std::span<const std::byte> bytes);

}  // namespace weft::runtime
