// An exported function's graph over a range of sizes, in which only its numbers change.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/export/formulas.hpp"
#include "engine/graph/body.hpp"

namespace weft::exported {

using transforms::Body;

/// For each size, the first that equals it.
using Ties = Sizes;
inline constexpr Ties no_ties{0, 1, 2};
Ties ties_in(const Sizes& sizes, std::size_t names);

/// The sizes from `least` to `most`, both included, that have just these ties.
struct Box {
  bool holds(const Sizes& sizes, std::size_t names) const;
  /// With each tied size set to the one that it equals.
  Sizes tied(const Sizes& sizes) const;

  Sizes least{}, most{};
  Ties ties = no_ties;
};

/// Such as "n from 5 to 16, m = 1".
std::string describe(const std::vector<std::string>& names, const Box& box);

struct Form {
  /// The graph at these sizes, ready to be built on a device. Throws an IOError if it is malformed.
  Body at(const Sizes& sizes, int place) const;

  Body body{};                                         ///< at the origin
  std::vector<int> constants{};                        ///< which of the file's each capture is
  std::vector<std::pair<std::size_t, int>> lengths{};  ///< as in a Trace
  Sizes origin{};
  std::map<std::size_t, Formula> formulas{};  ///< by their numbers' places
};

/// A graph's numbers are, for each node: its extents, its attributes, its value if it is a
/// `number`, the extent that its message names if it is a `check`, and the numbers of its body.
/// This gives a copy with what `replace` makes of each, which is an integer's value or a float's
/// bits.
Body with_numbers(const Body& body,
                  const std::function<std::int64_t(std::int64_t, DType)>& replace);

}  // namespace weft::exported
