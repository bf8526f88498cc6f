// A bundle's body is the build, the number of targets, and for each: its name, the number of
// kernels, and for each: its key, its image.
#include "runtime/cache/bundle.hpp"

#include <algorithm>
#include <utility>

namespace weft::runtime {
namespace {

constexpr std::uint64_t format_version = 1;

}  // namespace

std::vector<std::byte> serialise(const Bundle& bundle) {
  ContainerWriter out;
  out.string(bundle.build);
  out.value(std::uint64_t{bundle.targets.size()});
  for (const auto& [name, images] : bundle.targets) {
    out.string(name);
    out.value(std::uint64_t{images.size()});
    std::vector<Digest> keys;
    for (const auto& [key, image] : images) keys.push_back(key);
    std::ranges::sort(keys, {}, [](const Digest& key) { return std::pair(key.high, key.low); });
    for (const Digest& key : keys) {
      out.value(key);
      out.string(images.at(key));
    }
  }
  return std::move(out).finish(bundle_kind, format_version);
}

std::optional<Bundle> parse_bundle(std::span<const std::byte> bytes) {
  ContainerReader in(bytes, bundle_kind);
  if (in.version() != format_version) return std::nullopt;

  Bundle bundle{in.text(), {}};
  for (std::uint64_t targets = in.value(); targets > 0; --targets) {
    Bundle::Images& images = bundle.targets[in.text()];
    for (std::uint64_t kernels = in.value(); kernels > 0; --kernels) {
      const auto key = in.value<Digest>();
      const std::span image = in.string();
      images.try_emplace(key, image.begin(), image.end());
    }
  }
  return bundle;
}

}  // namespace weft::runtime
