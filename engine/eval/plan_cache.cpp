#include "engine/eval/plan_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>
#include <utility>
#include <vector>

namespace weft::engine {
namespace {

using Words = std::span<const std::int64_t>;

struct Hash {
  using is_transparent = void;

  // Keys are compared in full, so this only has to be quick. Four chains overlap their multiplies.
  std::size_t operator()(Words key) const {
    constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
    std::array<std::uint64_t, 4> chains{};
    for (const std::int64_t word : key) {
      chains = {chains[1], chains[2], chains[3],
                std::rotl((chains[0] ^ static_cast<std::uint64_t>(word)) * odd, 29)};
    }
    return ((chains[0] * odd + chains[1]) * odd + chains[2]) * odd + chains[3];
  }
};

struct Equal {
  using is_transparent = void;
  bool operator()(Words a, Words b) const { return std::ranges::equal(a, b); }
};

/// Two generations: when the young one is full it becomes the old one, and what is found in the old
/// one is young again. That evicts by recency, and costs a hit nothing.
class Cache {
 public:
  std::shared_ptr<const Program> find(Words key) {
    if (const auto entry = young_.find(key); entry != young_.end()) return entry->second;
    const auto entry = old_.find(key);
    if (entry == old_.end()) return nullptr;
    std::shared_ptr<const Program> program = entry->second;
    add(key, program);
    return program;
  }

  void add(Words key, std::shared_ptr<const Program> program) {
    if (weight_ > most_weight) {
      old_ = std::exchange(young_, {});
      weight_ = 0;
    }
    weight_ += key.size() + least_weight;
    young_.insert_or_assign({key.begin(), key.end()}, std::move(program));
  }

 private:
  /// In words of key, to which a program's size is roughly proportional.
  static constexpr std::size_t least_weight = 64, most_weight = 1 << 17;

  std::unordered_map<std::vector<std::int64_t>, std::shared_ptr<const Program>, Hash, Equal> young_,
      old_;
  std::size_t weight_ = 0;
};

Cache& cache() {
  // Never freed, since the host may evaluate from its own destructors.
  static Cache& cache = *new Cache;
  return cache;
}

}  // namespace

std::shared_ptr<const Program> find_program(std::span<const std::int64_t> key, int threads) {
  std::shared_ptr<const Program> program = cache().find(key);
  return program && program->threads() == threads ? std::move(program) : nullptr;
}

void remember_program(std::span<const std::int64_t> key, std::shared_ptr<const Program> program) {
  cache().add(key, std::move(program));
}

}  // namespace weft::engine
