#include "engine/eval/plan_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "runtime/cache/lru.hpp"

namespace weft::engine {
namespace {

/// In words of key, to which an executable's size is roughly proportional.
constexpr std::size_t least_weight = 64, most_weight = 1 << 18;

// Keys are compared in full, so this only has to be quick. Four chains overlap their multiplies.
std::size_t hash_of(std::span<const std::int64_t> key) {
  constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
  std::array<std::uint64_t, 4> chains{};
  for (const std::int64_t word : key) {
    chains = {chains[1], chains[2], chains[3],
              std::rotl((chains[0] ^ static_cast<std::uint64_t>(word)) * odd, 29)};
  }
  return ((chains[0] * odd + chains[1]) * odd + chains[2]) * odd + chains[3];
}

struct Entry {
  std::vector<std::int64_t> key;
  std::shared_ptr<const Executable> executable;
};

runtime::Lru<Entry>& cache() {
  // Never freed, since the host may evaluate from its own destructors.
  static auto& cache = *new runtime::Lru<Entry>(most_weight);
  return cache;
}

}  // namespace

std::shared_ptr<const Executable> find_executable(std::span<const std::int64_t> key,
                                                  Target target) {
  const Entry* const found = cache().find(hash_of(key), [&](const Entry& entry) {
    return entry.executable->target == target && std::ranges::equal(entry.key, key);
  });
  return found != nullptr ? found->executable : nullptr;
}

void remember_executable(std::span<const std::int64_t> key,
                         std::shared_ptr<const Executable> executable) {
  cache().add(hash_of(key), {{key.begin(), key.end()}, std::move(executable)},
              key.size() + least_weight);
}

}  // namespace weft::engine
