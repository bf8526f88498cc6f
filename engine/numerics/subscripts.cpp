#include "engine/numerics/subscripts.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "engine/graph/fail.hpp"

namespace weft::ops {
namespace {

constexpr const char* name = "einsum";
constexpr int unnamed = detail::max_rank;
/// The search over all orders takes 3 to this power steps.
constexpr std::size_t most_searched = 10;

using Order = std::vector<std::pair<int, int>>;

/// The letters of one term, and where among them its ellipsis stands, or -1.
std::pair<Labels, int> parse_term(std::string_view term, std::string_view whole) {
  Labels letters;
  int gap = -1;
  for (std::size_t k = 0; k < term.size(); ++k) {
    const char c = term[k];
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      letters.push_back(c);
    } else if (term.substr(k).starts_with("...") && gap < 0) {
      gap = static_cast<int>(letters.size()), k += 2;
    } else if (c != ' ') {
      fail<ValueError>(name, "'{}' has a term '{}', but a term is letters and at most one '...'",
                       whole, term);
    }
  }
  return {letters, gap};
}

void fill_gap(Labels& labels, int gap, int count) {
  for (int label = unnamed - count; label < unnamed; ++label)
    labels.insert(labels.begin() + gap++, label);
}

double size_of(const LabelSet& labels, const Subscripts& subscripts) {
  double size = 1;
  for (std::size_t label = 0; label < labels.size(); ++label)
    size *= labels[label] ? static_cast<double>(subscripts.extents[label]) : 1;
  return size;
}

Order best_order(const std::vector<LabelSet>& operands, const Subscripts& subscripts) {
  const unsigned all = (1U << operands.size()) - 1;
  std::vector<LabelSet> used(all + 1), kept(all + 1);
  for (unsigned set = 1; set <= all; ++set)
    used[set] = used[set & (set - 1)] | operands[std::countr_zero(set)];
  std::vector<double> costs(all + 1);
  std::vector<unsigned> halves(all + 1);
  for (unsigned set = 1; set <= all; ++set) {
    kept[set] = used[set] & (used[all ^ set] | set_of(subscripts.output));
    for (unsigned half = (set - 1) & set; half > (set ^ half); half = (half - 1) & set) {
      const double cost =
          costs[half] + costs[set ^ half] + size_of(kept[half] | kept[set ^ half], subscripts);
      if (halves[set] == 0 || cost < costs[set]) costs[set] = cost, halves[set] = half;
    }
  }
  Order order;
  const auto join = [&](const auto& self, unsigned set) -> int {
    if (halves[set] == 0) return std::countr_zero(set);
    const int first = self(self, set ^ halves[set]), second = self(self, halves[set]);
    order.emplace_back(first, second);
    return static_cast<int>(operands.size() + order.size() - 1);
  };
  join(join, all);
  return order;
}

/// Each step takes the pair that shrinks the total size most, among those that share a label.
Order greedy_order(std::vector<LabelSet> terms, const Subscripts& subscripts) {
  std::vector<int> left(terms.size());
  for (std::size_t k = 0; k < left.size(); ++k) left[k] = static_cast<int>(k);
  Order order;
  while (left.size() > 1) {
    LabelSet once, twice, thrice;
    for (const int k : left) thrice |= twice & terms[k], twice |= once & terms[k], once |= terms[k];
    const auto result_of = [&](int a, int b) {
      return ((terms[a] | terms[b]) & (thrice | set_of(subscripts.output))) |
             ((terms[a] ^ terms[b]) & twice);
    };
    std::pair best(left[0], left[1]);
    std::pair least(true, std::numeric_limits<double>::infinity());
    for (const int a : left) {
      for (const int b : left) {
        if (a >= b) continue;
        const std::pair cost((terms[a] & terms[b]).none(), size_of(result_of(a, b), subscripts) -
                                                               size_of(terms[a], subscripts) -
                                                               size_of(terms[b], subscripts));
        if (cost < least) least = cost, best = {a, b};
      }
    }
    std::erase(left, best.first), std::erase(left, best.second);
    left.push_back(static_cast<int>(terms.size()));
    terms.push_back(result_of(best.first, best.second));
    order.push_back(best);
  }
  return order;
}

}  // namespace

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const int label : labels) set[label] = true;
  return set;
}

Subscripts::Subscripts(std::string_view text, const std::vector<Shape>& shapes) {
  const std::size_t arrow = text.find("->");
  std::string_view rest = text.substr(0, arrow);
  if (const std::size_t terms = std::ranges::count(rest, ',') + 1; terms != shapes.size())
    fail<ValueError>(name, "'{}' has {} terms for {} operands", text, terms, shapes.size());
  extents.fill(1);
  std::array<int, 128> uses{};
  int widest = 0;
  for (const Shape& shape : shapes) {
    const std::string_view term = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(term.size() + 1, rest.size()));
    auto [labels, gap] = parse_term(term, text);
    const int spare = static_cast<int>(shape.size()) - static_cast<int>(labels.size());
    if (spare < 0 || (spare > 0 && gap < 0))
      fail<ValueError>(name, "the term '{}' does not match shape {}", term, shape);
    fill_gap(labels, gap, spare);
    widest = std::max(widest, spare);
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const int label = labels[axis];
      const std::int64_t own = shape[axis],
                         first = shape[std::ranges::find(labels, label) - labels.begin()];
      if (own != first || (own != 1 && extents[label] != 1 && own != extents[label])) {
        fail<ShapeError>(name, "'{}' stands for extents {} and {}, in '{}'",
                         label < unnamed ? "..." : std::string(1, static_cast<char>(label)),
                         own != first ? first : extents[label], own, text);
      }
      if (own != 1) extents[label] = own;
      ++uses[label];
    }
    inputs.push_back(std::move(labels));
  }
  int gap = 0;
  if (arrow != std::string_view::npos) {
    std::tie(output, gap) = parse_term(text.substr(arrow + 2), text);
  } else {
    for (int label = unnamed; label < std::ssize(uses); ++label) {
      if (uses[label] == 1) output.push_back(label);
    }
  }
  for (const int label : output) {
    if (uses[label] == 0 || std::ranges::count(output, label) > 1)
      fail<ValueError>(name, "the result of '{}' has '{}' {}", text, static_cast<char>(label),
                       uses[label] == 0 ? "though no operand does" : "twice");
  }
  if (gap < 0 && widest > 0) fail<ValueError>(name, "the result of '{}' needs a '...' too", text);
  fill_gap(output, gap, widest);
}

Order contraction_order(const std::vector<LabelSet>& operands, const Subscripts& subscripts) {
  return operands.size() <= most_searched ? best_order(operands, subscripts)
                                          : greedy_order(operands, subscripts);
}

}  // namespace weft::ops
