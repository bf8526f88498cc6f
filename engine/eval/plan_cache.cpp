#include "engine/eval/plan_cache.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "engine/graph/walk.hpp"
#include "runtime/cache/lru.hpp"
#include "runtime/threads/per_thread.hpp"

namespace weft::engine {
namespace {

using SharedPlan = std::shared_ptr<const CachedPlan>;

/// In words of key, to which an executable's size is roughly proportional.
constexpr std::size_t least_weight = 64, most_weight = 1 << 18;
/// Of one structure: the plans for one graph each, and then those with variables.
constexpr int exact_plans = 3;
constexpr std::size_t most_general_plans = 64;
constexpr std::size_t most_recent_plans = 64, most_recent_weight = most_weight / 4;

/// Of the words that are as `chosen`. Keys are compared in full, so this only has to be quick.
std::size_t hash_of(KeyWords key, auto chosen) {
  std::uint64_t hash = 0;
  for_each_word(key, [&](std::size_t k, Word kind) {
    if (chosen(kind))
      hash = std::rotl(hash, 7) + static_cast<std::uint64_t>(key[k]) * 0x9e37'79b9'7f4a'7c15;
  });
  return hash;
}

bool is_any(Word /*kind*/) { return true; }
bool is_structure(Word kind) { return kind == Word::structure; }

std::int64_t change(std::int64_t from, std::int64_t to) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(to) -
                                   static_cast<std::uint64_t>(from));
}

/// The graphs of one structure.
struct Family {
  /// After a miss: for each word of the key, the variable that it is to move with. Empty if none.
  std::vector<int> choose_variables(KeyWords key) {
    std::map<std::pair<int, std::int64_t>, int> refined{{{ir::none, 0}, ir::none}};
    bool extents_vary = false;
    for_each_word(key, [&](std::size_t k, Word kind) {
      const std::pair movement(variables[k], change(first[k], key[k]));
      variables[k] = refined.try_emplace(movement, std::ssize(refined) - 1).first->second;
      extents_vary = extents_vary || (kind == Word::extent && variables[k] != ir::none);
    });
    const bool is_loop = (++misses >= exact_plans || !extents_vary) && refined.size() > 1;
    return is_loop ? variables : std::vector<int>();
  }

  Target target;
  std::vector<std::int64_t> first;
  /// By word. Those that have always moved by the same amount from `first` share one.
  std::vector<int> variables;
  int misses = 0;
  std::vector<SharedPlan> general{};  ///< the newest is first
};

class Cache {
 public:
  // Never freed, since the host may evaluate from its own destructors.
  static Cache& instance() {
    static Cache& cache = *new Cache;
    return cache;
  }

  SharedPlan find_or_make(KeyWords key, Target target) {
    Sizes sizes;
    const auto serves = [&](const SharedPlan& plan) { return plan->serves(key, target, sizes); };
    std::unique_lock lock(mutex_);
    if (const SharedPlan* found = exact_.find([&] { return hash_of(key, is_any); }, serves))
      return *found;
    const auto [family, is_new] = family_of(key, target);
    std::vector<SharedPlan>& general = family->general;
    if (const auto found = std::ranges::find_if(general, serves); found != general.end())
      return *found;
    const std::vector<int> variables = is_new ? std::vector<int>() : family->choose_variables(key);

    lock.unlock();
    auto plan = std::make_shared<const CachedPlan>(key, target, variables);
    lock.lock();
    if (plan->executable->plan.given.variables.empty()) {
      exact_.add(hash_of(key, is_any), plan, key.size() + least_weight);
    } else {
      if (general.size() == most_general_plans) general.pop_back();
      general.insert(general.begin(), plan);
    }
    return plan;
  }

 private:
  Cache() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  /// And whether it is new.
  std::pair<std::shared_ptr<Family>, bool> family_of(KeyWords key, Target target) {
    const auto is_alike = [&](const std::shared_ptr<Family>& family) {
      bool result = family->target == target && family->first.size() == key.size();
      for_each_word(key, [&](std::size_t k, Word kind) {
        result = result && (kind != Word::structure || key[k] == family->first[k]);
      });
      return result;
    };
    const std::size_t hash = hash_of(key, is_structure);
    if (const auto* found = families_.find([&] { return hash; }, is_alike)) return {*found, false};
    auto family = std::make_shared<Family>(
        Family{target, {key.begin(), key.end()}, std::vector(key.size(), ir::none)});
    families_.add(hash, family, 4 * (key.size() + least_weight));
    return {std::move(family), true};
  }

  std::mutex mutex_;
  runtime::Lru<SharedPlan> exact_{most_weight};
  runtime::Lru<std::shared_ptr<Family>> families_{most_weight};
};

/// One thread's plans, with the last one used first.
struct Recent {
  struct Entry {
    std::size_t words;
    const CachedPlan* plan;
    /// It keeps the plan, by a count that no other thread writes to.
    std::shared_ptr<const Executable> executable;
  };

  void add(std::size_t words, const SharedPlan& plan) {
    entries.insert(
        entries.begin(),
        {words, plan.get(), {std::make_shared<SharedPlan>(plan), plan->executable.get()}});
    for (weight += words;
         entries.size() > most_recent_plans || (weight > most_recent_weight && entries.size() > 1);
         entries.pop_back())
      weight -= entries.back().words;
  }

  std::vector<Entry> entries;
  std::size_t weight = 0;
};

}  // namespace

CachedPlan::CachedPlan(KeyWords key, Target target, const std::vector<int>& variables)
    : executable(std::make_shared<const Executable>(decode(key, variables), target)),
      key_(key.begin(), key.end()) {
  if (executable->plan.given.variables.empty()) return;
  std::vector<bool> is_led(executable->plan.formulas.variables());
  for (std::size_t k = 0; k < key.size(); ++k) {
    if (variables[k] == ir::none) continue;
    moving_.push_back({k, variables[k], !is_led[variables[k]]});
    is_led[variables[k]] = true;
  }
}

bool CachedPlan::serves(KeyWords key, Target target, Sizes& sizes) const {
  sizes.clear();
  if (key.size() != key_.size() || target != executable->target) return false;
  if (moving_.empty()) return std::ranges::equal(key, key_);

  const ir::Plan& plan = executable->plan;
  Sizes cells;
  std::fill_n(cells.extend(plan.formulas.cells()), plan.formulas.variables(), 0);
  // With its moving words put back, it is the key that was planned.
  Key restored;
  std::ranges::copy(key, restored.extend(key.size()));
  for (const auto [word, variable, leads] : moving_) {
    if (leads) cells[variable] = change(key_[word], key[word]);
    restored[word] = change(cells[variable], key[word]);
  }
  if (!std::ranges::equal(restored, key_)) return false;
  std::ranges::copy(plan.sizes, sizes.extend(plan.sizes.size()));
  return plan.formulas.evaluate(cells, sizes);
}

std::shared_ptr<const Executable> recent_executable(KeyWords key, Target target, Sizes& sizes) {
  Recent* const recent = runtime::per_thread<Recent>();
  if (recent == nullptr) return nullptr;
  std::vector<Recent::Entry>& entries = recent->entries;
  const auto found = std::ranges::find_if(entries, [&](const Recent::Entry& entry) {
    return entry.words == key.size() && entry.plan->serves(key, target, sizes);
  });
  if (found == entries.end()) return nullptr;
  std::rotate(entries.begin(), found, found + 1);
  return entries.front().executable;
}

SharedPlan find_or_make_plan(KeyWords key, Target target) {
  SharedPlan plan = Cache::instance().find_or_make(key, target);
  if (Recent* const recent = runtime::per_thread<Recent>()) recent->add(key.size(), plan);
  return plan;
}

}  // namespace weft::engine
