#include "engine/eval/plan_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "engine/graph/walk.hpp"
#include "runtime/cache/lru.hpp"

namespace weft::engine {
namespace {

/// In words of key, to which an executable's size is roughly proportional.
constexpr std::size_t least_weight = 64, most_weight = 1 << 18;
/// Of one structure: the plans for one graph each, and then those with variables.
constexpr int exact_plans = 3;
constexpr std::size_t most_general_plans = 64;

constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;

// Keys are compared in full, so this only has to be quick. Four chains overlap their multiplies.
std::size_t hash_of(KeyWords key) {
  std::array<std::uint64_t, 4> chains{};
  for (const std::int64_t word : key) {
    chains = {chains[1], chains[2], chains[3],
              std::rotl((chains[0] ^ static_cast<std::uint64_t>(word)) * odd, 29)};
  }
  return ((chains[0] * odd + chains[1]) * odd + chains[2]) * odd + chains[3];
}

std::size_t hash_of_structure(KeyWords key) {
  std::uint64_t hash = 0;
  for_each_structural(key, [&](std::size_t k) {
    hash = std::rotl(hash, 7) + static_cast<std::uint64_t>(key[k]) * odd;
  });
  return hash;
}

std::int64_t change(std::int64_t from, std::int64_t to) { return ir::Dim(to) - from; }

struct Entry {
  /// Gives the sizes for another key, if the plan serves that.
  bool serves(KeyWords other, std::pmr::vector<std::int64_t>& cells,
              std::pmr::vector<std::int64_t>& sizes) const {
    const ir::Plan& plan = executable->plan;
    cells.resize(plan.formulas.cells());
    for (std::size_t k = 0; k < leaders.size(); ++k)
      cells[k] = change(key[leaders[k]], other[leaders[k]]);
    sizes.assign(plan.sizes.begin(), plan.sizes.end());
    if (!plan.formulas.evaluate(cells, sizes)) return false;
    for (std::size_t k = 0; k < key.size(); ++k) {
      if (change(key[k], other[k]) != (variables[k] == ir::none ? 0 : cells[variables[k]]))
        return false;
    }
    return true;
  }

  std::vector<std::int64_t> key;
  std::shared_ptr<const Executable> executable;
  std::vector<int> variables{};        ///< by word
  std::vector<std::size_t> leaders{};  ///< a word for each variable
};

/// The graphs of one structure.
struct Family {
  Target target;
  std::vector<std::int64_t> first;
  /// By word. Those that have always moved by the same amount from `first` share one.
  std::vector<int> variables;
  int misses = 0;
  std::vector<Entry> general{};  ///< the last one used is first
};

struct Cache {
  Family* family_of(KeyWords key, Target target) {
    const auto* found = families.find(
        [&] { return hash_of_structure(key); },
        [&](const auto& family) {
          bool is_alike = family->target == target && family->first.size() == key.size();
          if (is_alike)
            for_each_structural(key,
                                [&](std::size_t k) { is_alike &= key[k] == family->first[k]; });
          return is_alike;
        });
    return found != nullptr ? found->get() : nullptr;
  }

  runtime::Lru<Entry> exact{most_weight};
  runtime::Lru<std::unique_ptr<Family>> families{most_weight};
};

Cache& cache() {
  // Never freed, since the host may evaluate from its own destructors.
  static Cache& cache = *new Cache;
  return cache;
}

}  // namespace

std::shared_ptr<const Executable> find_executable(KeyWords key, Target target,
                                                  std::pmr::vector<std::int64_t>& sizes) {
  const Entry* const found = cache().exact.find([&] { return hash_of(key); },
                                                [&](const Entry& entry) {
                                                  return entry.executable->target == target &&
                                                         std::ranges::equal(entry.key, key);
                                                });
  if (found != nullptr) return found->executable;
  Family* const family = cache().family_of(key, target);
  if (family == nullptr) return nullptr;
  std::pmr::vector<std::int64_t> cells(sizes.get_allocator());
  std::vector<Entry>& general = family->general;
  const auto entry =
      std::ranges::find_if(general, [&](const Entry& x) { return x.serves(key, cells, sizes); });
  if (entry == general.end()) return sizes.clear(), nullptr;
  std::rotate(general.begin(), entry, entry + 1);
  return general.front().executable;
}

std::vector<int> choose_variables(KeyWords key, Target target) {
  Family* const family = cache().family_of(key, target);
  if (family == nullptr) {
    cache().families.add(hash_of_structure(key),
                         std::make_unique<Family>(Family{
                             target, {key.begin(), key.end()}, std::vector(key.size(), ir::none)}),
                         4 * (key.size() + least_weight));
    return {};
  }
  std::map<std::pair<int, std::int64_t>, int> refined{{{ir::none, 0}, ir::none}};
  for (std::size_t k = 0; k < key.size(); ++k) {
    int& variable = family->variables[k];
    variable =
        refined.try_emplace({variable, change(family->first[k], key[k])}, std::ssize(refined) - 1)
            .first->second;
  }
  const bool is_loop = ++family->misses >= exact_plans && refined.size() > 1;
  return is_loop ? family->variables : std::vector<int>();
}

void remember_executable(KeyWords key, std::vector<int> variables,
                         std::shared_ptr<const Executable> executable) {
  Entry entry{{key.begin(), key.end()}, std::move(executable), std::move(variables)};
  const ir::Plan& plan = entry.executable->plan;
  Family* const family = cache().family_of(key, entry.executable->target);
  if (plan.given.variables.empty() || family == nullptr) {
    cache().exact.add(hash_of(key), std::move(entry), key.size() + least_weight);
    return;
  }
  entry.leaders.resize(plan.formulas.variables());
  for (std::size_t k = 0; k < key.size(); ++k) {
    if (entry.variables[k] != ir::none) entry.leaders[entry.variables[k]] = k;
  }
  if (family->general.size() == most_general_plans) family->general.pop_back();
  family->general.insert(family->general.begin(), std::move(entry));
}

}  // namespace weft::engine
