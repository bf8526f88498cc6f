// The subscripts of `einsum`, and the order in which it joins its operands.
#pragma once

#include <array>
#include <bitset>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/shape.hpp>

namespace weft::ops {

/// A letter is its own label, and the axes under an ellipsis have those below 32.
using Labels = std::vector<int>;
using LabelSet = std::bitset<128>;

LabelSet set_of(const Labels& labels);

struct Subscripts {
  /// Throws a ValueError, or a ShapeError for extents that do not match.
  Subscripts(std::string_view text, const std::vector<Shape>& shapes);

  std::vector<Labels> inputs;
  Labels output;
  std::array<std::int64_t, 128> extents;
};

/// The pairs to join. Each result is numbered after the operands and the earlier results.
std::vector<std::pair<int, int>> contraction_order(const std::vector<LabelSet>& operands,
                                                   const Subscripts& subscripts);

}  // namespace weft::ops
