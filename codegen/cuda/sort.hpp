// A stable merge sort, for ir::Sort and for scatters that must keep their order.
#pragma once

#include <cstdint>
#include <optional>

#include "codegen/cuda/launches.hpp"
#include "codegen/cuda/source.hpp"

namespace weft::codegen::cuda {

/// What is sorted: a `struct Entry` with a `key`, and perhaps an `item` that goes with it.
struct Entries {
  DType key;
  std::optional<DType> item;

  /// Declares the struct, and the entries that sort it.
  void write(Source& source) const;
  /// Sorts the rows that an earlier launch left in region 0. Gives the region that they end in.
  int launch(Launches& launches, std::int64_t rows, std::int64_t length) const;
};

/// An expression for the entries in the region that the first parameter names.
inline constexpr std::string_view chosen_entries = "((Entry*)(a.scratch + a.region[a.launch[0]]))";

void write_sort(const ir::Sort& sort, Source& source);
void launch_sort(const ir::Sort& sort, Launches& launches);

}  // namespace weft::codegen::cuda
