// Stable sorts, for Sort and for scatters that must keep their order.
#pragma once

#include <cstdint>
#include <string>

#include "codegen/cuda/launch/launches.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

/// Sorts the rows of its first buffer into its second, which does not overlap it.
struct Sort {
  DType dtype;
  std::int64_t rows, length;
  bool positions;
};

/// A radix sort of rows. Keys, and the int64 items that go with them, each pass to and fro between
/// two arrays. The first of each pair ends up with the result.
struct RadixSort {
  /// The regions of the scratch that it may use.
  enum Region : std::uint8_t { state, keys, other_keys, items, other_items, regions };

  DType key;
  bool has_items;
  /// Expressions for the unsorted keys, and for where the keys or else the items go in the end.
  /// Empty stands for the scratch.
  std::string input{}, output{};

  /// The type of a key's bits.
  std::string word() const;
  /// Where the unsorted keys go, if `input` is empty. `passes` is an expression.
  std::string unsorted(std::string_view passes) const;

  void write(Source& source) const;
  /// Sorts by the lowest `passes` bytes.
  void launch(Launches& launches, std::int64_t rows, std::int64_t length, int passes) const;
};

void write_sort(const Sort& sort, Source& source);
void launch_sort(const Sort& sort, Launches& launches);

}  // namespace weft::codegen::cuda
