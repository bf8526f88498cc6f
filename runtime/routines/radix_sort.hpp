// A stable sort by unsigned keys, which looks only at the bits in which the keys differ.
//
// What is too long for the cache is split by its highest digit, and the parts are sorted on their
// own, in parallel. What fits is sorted from the lowest digit up, but only on enough of the high
// bits to tell most items apart. The few runs that tie on those are then sorted in turn.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "runtime/threads/thread_pool.hpp"

namespace weft::runtime::radix {

inline constexpr std::size_t longest_ranked = 32;
inline constexpr std::size_t longest_in_cache = 1 << 17;
inline constexpr int widest_digit = 11;
inline constexpr int split_digit = 10;

/// An unsigned integer at any address.
template <class Bits>
struct [[gnu::packed, gnu::may_alias]] Item {
  Bits bits;
};

inline int width_of(std::uint64_t value) { return static_cast<int>(std::bit_width(value)); }

/// What one look at a sequence of keys tells.
struct Survey {
  std::uint64_t least = ~std::uint64_t{0}, greatest = 0;
  std::uint64_t differing = 0;  ///< the bits that are not the same in all
  bool sorted = true;

  /// `key - least` has no bit set at or above `top`, nor below `bottom`.
  int top() const { return width_of(greatest - least); }
  int bottom() const { return differing ? std::countr_zero(differing) : 0; }
};

using Counts = std::array<std::size_t, 1 << split_digit>;

/// What one thread notes about its part of a sequence.
struct alignas(64) Notes {
  Survey survey;
  Counts counts;
};

/// The threads that share one sort, as one `Notes` each. Empty for the calling thread alone.
using Team = std::span<Notes>;

/// Calls `task(index, worker)` for each index below `count`.
template <class Task>
void for_each_task(std::size_t count, std::size_t workers, const Task& task) {
  if (workers <= 1) {
    for (std::size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&](int worker) {
    for (std::size_t index; (index = next++) < count;) task(index, worker);
  };
  run_workers(static_cast<int>(workers), std::cref(work));  // by reference, it is not allocated
}

/// Calls `task(part, begin, end)` for equal parts of [0, size), one for each of the team.
template <class Task>
void for_each_part(std::size_t size, Team team, const Task& task) {
  const std::size_t parts = team.size();
  if (parts <= 1) return task(0, 0, size);
  for_each_task(parts, parts, [&](std::size_t part, int) {
    task(part, size * part / parts, size * (part + 1) / parts);
  });
}

/// Looks at `key(i)` for each i below `size`, which is not 0.
template <class Key>
Survey survey(std::size_t size, Team team, Key key) {
  Survey all;
  for_each_part(size, team, [&](std::size_t part, std::size_t begin, std::size_t end) {
    Survey seen;
    std::uint64_t previous = key(begin > 0 ? begin - 1 : 0);
    for (std::size_t i = begin; i < end; ++i) {
      const std::uint64_t current = key(i);
      seen.least = std::min(seen.least, current);
      seen.greatest = std::max(seen.greatest, current);
      seen.differing |= current ^ previous;
      seen.sorted &= previous <= current;
      previous = current;
    }
    (team.empty() ? all : team[part].survey) = seen;
  });
  for (const Notes& notes : team) {
    all.least = std::min(all.least, notes.survey.least);
    all.greatest = std::max(all.greatest, notes.survey.greatest);
    all.differing |= notes.survey.differing;
    all.sorted &= notes.survey.sorted;
  }
  return all;
}

/// Calls `visit(begin, size)` for each run of two or more equal `key(i)`, which it may then change.
template <class Key, class Visit>
void for_each_tie(std::size_t size, Key key, const Visit& visit) {
  for (std::size_t next = 1; next < size; ++next) {
    const std::size_t begin = next - 1;
    const std::uint64_t tied = key(begin);
    while (next < size && key(next) == tied) ++next;
    if (next - begin > 1) visit(begin, next - begin);
  }
}

/// `Order` maps an item's bits to its key. Its `crowding` is how many of the keys' high bits are
/// likely to say little, as a float's exponent does; that affects only the speed.
template <class Bits, class Order>
class Sorter {
 public:
  using Item = radix::Item<Bits>;

  explicit Sorter(Order order) : order_(order) {}

  /// `spare` has room for as many items.
  void sort(Item* items, Item* spare, std::size_t size, Team team = {}) const {
    if (size <= longest_ranked) return rank_sort(items, size);
    if (size <= longest_in_cache) team = {};
    const Survey keys =
        survey(size, team, [items, order = order_](std::size_t i) { return order(items[i].bits); });
    if (keys.sorted) return;
    if (size > longest_in_cache) return split(items, spare, size, keys, team);

    const int shift = sort_high_bits(items, spare, size, keys);
    if (shift <= keys.bottom()) return;
    const Digit high{order_, keys.least, shift};
    for_each_tie(
        size, [=](std::size_t i) { return high(items[i]); },
        [&](std::size_t begin, std::size_t tied) { sort(items + begin, spare + begin, tied); });
  }

 private:
  // Loops take this by value: a store to an item could alias anything that they reach by pointer.
  struct Digit {
    Order order;
    std::uint64_t least;
    int shift;
    std::uint64_t mask = ~std::uint64_t{0};

    std::uint64_t operator()(Item item) const { return (order(item.bits) - least) >> shift & mask; }
  };

  template <class Count>
  static void count(const Item* begin, const Item* end, Digit digit, Count* counts) {
    std::fill_n(counts, digit.mask + 1, 0);
    for (; begin != end; ++begin) ++counts[digit(*begin)];
  }

  template <class Count>
  static void distribute(const Item* begin, const Item* end, Digit digit, Count* places, Item* to) {
    for (; begin != end; ++begin) {
      const Item item = *begin;
      to[places[digit(item)]++] = item;
    }
  }

  /// Places each item by counting those that go before it, which takes no branch on their keys.
  void rank_sort(Item* items, std::size_t size) const {
    using Key = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::int32_t>;
    constexpr std::uint64_t bias = sizeof(Bits) == 8 ? 0 : std::uint64_t{1} << 31;
    std::array<Item, longest_ranked> given;
    std::array<Key, longest_ranked> keys;
    for (std::size_t i = 0; i < size; ++i) {
      given[i] = items[i];
      keys[i] = static_cast<Key>(order_(given[i].bits) - bias);
    }
    const std::size_t padded = (size + 3) / 4 * 4;
    std::fill(keys.begin() + size, keys.begin() + padded, std::numeric_limits<Key>::max());
    std::array<std::uint8_t, longest_ranked> ties{};
    for (std::size_t i = 0; i < size; ++i) {
      std::array<std::uint32_t, 4> less{};
      for (std::size_t j = 0; j < padded; j += 4) {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < 4; ++k) less[k] += keys[j + k] < keys[i];
      }
      const std::uint32_t rank = less[0] + less[1] + less[2] + less[3];
      items[rank + ties[rank]++] = given[i];
    }
  }

  /// Gives the lowest bit sorted on. Not inlined, so that its table is off the stack in recursion.
  [[gnu::noinline]] int sort_high_bits(Item* items, Item* spare, std::size_t size,
                                       const Survey& keys) const {
    const int differing = keys.top() - keys.bottom();
    const int enough = width_of(size) + 4 + order_.crowding;
    const int widest = std::min(width_of(size), widest_digit);
    const int passes = (std::min(differing, enough) + widest - 1) / widest;
    const int bits = std::min(differing, passes * widest);
    const int width = (bits + passes - 1) / passes;
    const int lowest = keys.top() - bits;

    std::array<std::uint32_t, 1 << widest_digit> places;
    Item *from = items, *to = spare;
    for (int shift = lowest; shift < keys.top(); shift += width) {
      const Digit digit{order_, keys.least, shift, (std::uint64_t{1} << width) - 1};
      count(from, from + size, digit, places.data());
      std::exclusive_scan(places.begin(), places.begin() + (1 << width), places.begin(), 0U);
      distribute(from, from + size, digit, places.data(), to);
      std::swap(from, to);
    }
    if (from != items) std::copy_n(from, size, items);
    return lowest;
  }

  [[gnu::noinline]] void split(Item* items, Item* spare, std::size_t size, const Survey& keys,
                               Team team) const {
    const Digit digit{order_, keys.least, std::max(keys.top() - split_digit, 0),
                      (1 << split_digit) - 1};
    Counts ends;
    const auto counts = [&](std::size_t part) -> Counts& {
      return part + 1 < team.size() ? team[part].counts : ends;
    };
    for_each_part(size, team, [&](std::size_t part, std::size_t begin, std::size_t end) {
      count(items + begin, items + end, digit, counts(part).data());
    });
    for (std::size_t bucket = 0, place = 0; bucket < ends.size(); ++bucket) {
      for (std::size_t part = 0; part < std::max<std::size_t>(team.size(), 1); ++part) {
        place += std::exchange(counts(part)[bucket], place);
      }
    }
    // This leaves the last part's places at the ends of the buckets.
    for_each_part(size, team, [&](std::size_t part, std::size_t begin, std::size_t end) {
      distribute(items + begin, items + end, digit, counts(part).data(), spare);
    });

    // A bucket that would keep one thread busy long after the others gets the whole team.
    const std::size_t large =
        team.empty() ? size : std::max(size / team.size() / 2, longest_in_cache);
    const auto finish = [&](std::size_t bucket, bool together) {
      const std::size_t begin = bucket > 0 ? ends[bucket - 1] : 0, length = ends[bucket] - begin;
      if ((length > large) != together) return;
      std::copy_n(spare + begin, length, items + begin);
      if (digit.shift <= keys.bottom()) return;
      sort(items + begin, spare + begin, length, together ? team : Team{});
    };
    for_each_task(ends.size(), team.size(),
                  [&](std::size_t bucket, int) { finish(bucket, false); });
    for (std::size_t bucket = 0; bucket < ends.size(); ++bucket) finish(bucket, true);
  }

  Order order_;
};

}  // namespace weft::runtime::radix
