// Finding the middle of a row without sorting it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace weft::runtime {

/// Moves the items that pass the test to the front, with no branch, and gives their end.
template <class Item>
Item* partition_items(Item* first, Item* end, auto passes) {
  for (Item* next = first; next != end; ++next) {
    const Item item = *next;
    *next = *first, *first = item;
    first += passes(item) ? 1 : 0;
  }
  return first;
}

/// Puts the one or two middle items, and the last, where a sort by `key` would.
template <class Item>
void select_middle(Item* row, std::size_t length, auto key) {
  const auto is_less = [&](Item a, Item b) { return key(a) < key(b); };
  const auto move_greatest_last = [&](Item* end) {
    std::iter_swap(std::max_element(row, end, is_less), end - 1);
  };
  move_greatest_last(row + length);
  Item *first = row, *end = row + length - 1, *const middle = row + length / 2;
  // Bad pivots use up the tries, and leave the rest to a method with a bound.
  for (auto tries = 2 * std::bit_width(length); end - first > 8 && tries > 0; --tries) {
    const auto a = key(first[(end - first) / 4]), b = key(first[(end - first) / 2]),
               c = key(end[-1]);
    const auto pivot = std::clamp(a, std::min(b, c), std::max(b, c));
    Item* cut = partition_items(first, end, [&](Item x) { return key(x) < pivot; });
    if (cut == first) {
      cut = partition_items(first, end, [&](Item x) { return key(x) == pivot; });
      if (middle < cut) end = first;
    }
    if (first != end) (middle < cut ? end : first) = cut;
  }
  if (middle < end) std::partial_sort(first, middle + 1, end, is_less);
  if (length % 2 == 0) move_greatest_last(middle);
}

}  // namespace weft::runtime
