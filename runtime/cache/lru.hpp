// A cache in memory, which forgets what was used least recently. Its user does the locking.
#pragma once

#include <cstddef>
#include <list>
#include <unordered_map>
#include <utility>

namespace weft::runtime {

template <class Value>
class Lru {
  struct Entry {
    std::size_t hash, weight;
    Value value;
  };

 public:
  using Entries = std::list<Entry>;

  explicit Lru(std::size_t capacity) : room_(static_cast<std::ptrdiff_t>(capacity)) {}

  /// A value that `suits`, or null. The pointer is good until the next `add`. Loops ask for the
  /// same one again, so the newest is tried before `hash()` is called.
  template <class Hash, class Suits>
  const Value* find(Hash hash, Suits suits) {
    const auto newest = entries_.begin();
    if (newest == entries_.end()) return nullptr;
    if (suits(std::as_const(newest->value))) return &newest->value;
    for (auto [found, end] = index_.equal_range(hash()); found != end; ++found) {
      if (found->second == newest || !suits(std::as_const(found->second->value))) continue;
      entries_.splice(entries_.begin(), entries_, found->second);
      return &found->second->value;
    }
    return nullptr;
  }

  /// Gives the entries that made room for it, for a caller that must destroy them unlocked.
  Entries add(std::size_t hash, Value value, std::size_t weight = 1) {
    Entries loose;
    loose.push_back({hash, weight, std::move(value)});
    index_.emplace(hash, loose.begin());
    entries_.splice(entries_.begin(), loose);
    for (room_ -= static_cast<std::ptrdiff_t>(weight); room_ < 0 && entries_.size() > 1;) {
      const auto oldest = std::prev(entries_.end());
      auto found = index_.equal_range(oldest->hash).first;
      while (found->second != oldest) ++found;
      index_.erase(found);
      room_ += static_cast<std::ptrdiff_t>(oldest->weight);
      loose.splice(loose.end(), entries_, oldest);
    }
    return loose;
  }

 private:
  Entries entries_;  ///< newest first
  std::unordered_multimap<std::size_t, typename Entries::iterator> index_;
  std::ptrdiff_t room_;
};

}  // namespace weft::runtime
