#include "engine/export/survey.hpp"

#include <algorithm>
#include <random>
#include <set>

#include <fmt/format.h>

#include "engine/export/samples.hpp"
#include "engine/graph/choices.hpp"
#include "engine/graph/fail.hpp"

namespace weft::exported {
namespace {

/// Every size up to the first is traced; with one name, up to the second; and if that goes no
/// further than the third, all.
constexpr std::int64_t dense_for_several = 34, dense_for_one = 130, dense_throughout = 1024;
constexpr std::size_t most_along_a_line = 32, most_pieces = 256;
constexpr int inner_points = 24, most_short = 16;

class Survey {
 public:
  Survey(Contents& contents, Samples& samples, const Box& all, const Sizes& example)
      : contents_(contents),
        samples_(samples),
        names_(std::ssize(contents.names)),
        example_(example),
        ties_(all.ties) {
    const std::int64_t dense = names_ > 1                        ? dense_for_several
                               : all.most[0] <= dense_throughout ? dense_throughout
                                                                 : dense_for_one;
    for (std::int64_t n = 0; n <= dense; ++n) marks_.insert(n);
    for (std::int64_t n = 2; n <= detail::max_elements; n *= 2) marks_.insert({n - 1, n, n + 1});
    for (std::int64_t n = 10; n <= detail::max_elements; n *= 10) marks_.insert(n);
    marks_.insert(example.begin(), example.end());
  }

  void cover(const Box& box) {
    for (int axis = 0; axis < names_; ++axis) {
      const std::vector<std::int64_t> ends = ends_along(box, axis);
      if (ends.size() == 1) continue;
      for (Box part = box; const std::int64_t end : ends)
        part.most[axis] = end, cover(part), part.least[axis] = end + 1;
      return;
    }
    const std::optional<Form> form = fit(box);
    // Among short sizes their product matters too, so one of them is taken value by value.
    for (int axis = 0; axis < names_ && !form; ++axis) {
      if (box.least[axis] == box.most[axis] || box.most[axis] > most_short) continue;
      for (Box part = box; part.least[axis] <= box.most[axis]; ++part.least[axis])
        part.most[axis] = part.least[axis], cover(part);
      return;
    }
    if (!form || contents_.pieces.size() == most_pieces)
      refuse(box, "its graph depends on how the sizes compare with each other");
    const std::string& refusal = sample_at(form->origin).refusal;
    contents_.pieces.push_back({{tied(box.least), tied(box.most), ties_},
                                refusal.empty() ? serialise(*form) : "",
                                refusal});
  }

 private:
  /// A tied size is 0 in all that is surveyed, and so in no formula.
  Sizes tied(const Sizes& sizes) const { return Box{.ties = ties_}.tied(sizes); }
  const Sample& sample_at(const Sizes& sizes) { return samples_.at(tied(sizes)); }

  /// A point of the box whose sizes are unlike each other, and unlike any that a program would
  /// name.
  static Sizes usual_in(const Box& box) {
    Sizes sizes;
    for (int k = 0; k < most_names; ++k)
      sizes[k] = std::clamp<std::int64_t>(137 + 14 * k, box.least[k], box.most[k]);
    return sizes;
  }

  /// Where each form ends, on a line through the box. It goes up from the least size, since a
  /// function that has a form for each may take as long to trace as its size.
  std::vector<std::int64_t> ends_along(const Box& box, int axis) {
    Box line{usual_in(box), usual_in(box)};
    const auto reaches = [&](std::int64_t end) {
      return line.most[axis] = end, fit(line).has_value();
    };
    std::vector<std::int64_t> ends;
    for (std::int64_t start = box.least[axis]; start <= box.most[axis]; start = ends.back() + 1) {
      if (ends.size() == most_along_a_line) refuse_line(line, axis);
      line.least[axis] = start;
      std::int64_t good = start, bad = box.most[axis] + 1;
      for (std::int64_t stride = 1; good + 1 < bad;
           stride = std::min(4 * stride, detail::max_elements)) {
        const std::int64_t next =
            bad <= box.most[axis] ? good + (bad - good) / 2 : std::min(good + stride, bad - 1);
        (reaches(next) ? good : bad) = next;
      }
      ends.push_back(line.most[axis] = good);
    }
    return ends;
  }

  /// The grid, a line along each axis, and some points between those. All are sizes as yet.
  Points points_in(const Box& box, Sizes& origin) const {
    Points points;
    for (int k = 0; k < most_names; ++k) {
      points.grid[k] = std::min<std::int64_t>(box.most[k] - box.least[k], most_degree) + 1;
      // Equal sizes may have a simpler graph.
      origin[k] = k > 0 && box.least[k] != box.most[k]
                      ? std::max(usual_in(box)[k] - most_degree, box.least[k])
                      : box.least[k];
    }
    for (std::int64_t n = 0; n < points.grid[0] * points.grid[1] * points.grid[2]; ++n) {
      points.all.push_back({origin[0] + n / points.grid[2] / points.grid[1],
                            origin[1] + n / points.grid[2] % points.grid[1],
                            origin[2] + n % points.grid[2]});
    }
    std::array<std::vector<std::int64_t>, most_names> lines;
    for (int k = 0; k < most_names; ++k) {
      lines[k].assign(marks_.lower_bound(box.least[k]), marks_.upper_bound(box.most[k]));
      for (std::int64_t d = 0; d <= std::min<std::int64_t>(box.most[k] - box.least[k], 5); ++d)
        lines[k].insert(lines[k].end(), {box.least[k] + d, box.most[k] - d});
      for (const std::int64_t size : lines[k]) points.all.emplace_back(usual_in(box))[k] = size;
    }
    std::minstd_rand dice;  // NOLINT(bugprone-random-generator-seed): an export is repeatable
    for (int n = 0; n < inner_points; ++n) {
      Sizes sizes;
      for (int k = 0; k < most_names; ++k) sizes[k] = lines[k][dice() % lines[k].size()];
      if (ties_in(tied(sizes), names_) == ties_) points.all.push_back(sizes);
    }
    if (Box{tied(box.least), tied(box.most), ties_}.holds(example_, names_)) {
      Sizes& sizes = points.all.emplace_back(example_);
      for (int k = 0; k < most_names; ++k) sizes[k] = std::min(sizes[k], box.most[k]);
    }
    return points;
  }

  /// One form for all of the box, if there is one. For sizes that are refused it is empty.
  std::optional<Form> fit(const Box& box) {
    Sizes origin;
    const Points wanted = points_in(box, origin);
    const Sample& first = sample_at(origin);
    Points points{wanted.grid, {}};
    std::vector<const Sample*> seen;
    for (Sizes sizes : wanted.all) {
      const Sample& sample = sample_at(sizes);
      // What is too large here is so for the form too.
      if (sample.is_too_large &&
          std::ssize(seen) >= wanted.grid[0] * wanted.grid[1] * wanted.grid[2])
        continue;
      if (sample.skeleton != first.skeleton) return {};
      std::ranges::transform(sizes, origin, sizes.begin(), std::minus());
      points.all.push_back(sizes), seen.push_back(&sample);
    }
    if (!first.skeleton) return Form{.origin = origin};
    Form form = first.skeleton->form;
    form.origin = origin;
    std::size_t count = 0;
    form.body =
        with_numbers(form.body, [&](std::int64_t, DType) { return first.numbers[count++]; });
    return add_formulas(form, points, seen) ? std::optional(std::move(form)) : std::nullopt;
  }

  bool add_formulas(Form& form, const Points& points, std::span<const Sample* const> seen) const {
    const std::vector<DType>& dtypes = seen[0]->skeleton->dtypes;
    std::vector<Polynomial> counts;
    std::map<std::pair<DType, std::vector<std::int64_t>>, Formula> known;
    for (const bool floats : {false, true}) {
      for (std::size_t k = 0; k < dtypes.size(); ++k) {
        const auto is_same = [&](const Sample* x) { return x->numbers[k] == seen[0]->numbers[k]; };
        if (detail::is_float(dtypes[k]) != floats || std::ranges::all_of(seen, is_same)) continue;
        std::pair key(dtypes[k], std::vector<std::int64_t>());
        for (const Sample* x : seen) key.second.push_back(x->numbers[k]);
        if (!known.contains(key)) {
          if (floats && counts.empty()) counts = counts_in(form, points);
          std::optional<Formula> found;
          if (floats) {
            found = fit_float(points, key.second, dtypes[k], counts);
          } else if (const std::optional whole = fit_integer(points, key.second)) {
            found = Formula{*whole};
          }
          if (!found) return false;
          known[key] = *found;
        }
        form.formulas[k] = known[key];
      }
    }
    return true;
  }

  /// What a float may be made from: the sizes and their products, the graph's integers, and all
  /// those give or take a little.
  std::vector<Polynomial> counts_in(const Form& form, const Points& points) const {
    std::vector<Polynomial> counts;
    const auto add = [&](auto count_at) {
      std::vector<std::int64_t> values;
      for (const Sizes& distances : points.all) values.push_back(count_at(distances));
      const std::optional count = fit_integer(points, values);
      if (count && std::ranges::count(counts, *count) == 0) counts.push_back(*count);
    };
    for (const std::uint64_t more : {0, -1, 1, -2, 2}) {
      for (int chosen = 1; chosen < 1 << names_; ++chosen) {
        add([&](const Sizes& distances) {
          std::uint64_t product = 1;
          for (int k = 0; k < names_; ++k)
            product *= (chosen >> k & 1) != 0 ? form.origin[ties_[k]] + distances[ties_[k]] : 1;
          return product + more;
        });
      }
      std::vector<Polynomial> wholes;
      for (const auto& [number, formula] : form.formulas) {
        if (std::ranges::count(wholes, formula.whole) > 0) continue;
        wholes.push_back(formula.whole);
        add([&, &whole = formula.whole](const Sizes& distances) {
          return whole.at(distances) + more;
        });
      }
    }
    for (const std::int64_t other : {-1, 1}) {
      for (int k = 0; k < names_; ++k)
        add([&](const Sizes& d) {
          return static_cast<std::uint64_t>(form.origin[k] + d[k]) *
                 (form.origin[k] + d[k] + other);
        });
    }
    return counts;
  }

  [[noreturn]] void refuse(const Box& box, std::string_view cause) const {
    ops::fail<ValueError>(
        "export_function",
        "the axes cannot be free for {}: {}. Fix their extents, or give them narrower bounds",
        describe(contents_.names, {box.least, box.most, ties_}), cause);
  }

  [[noreturn]] void refuse_line(Box line, int axis) {
    line.least[axis] = line.most[axis]++;
    const Skeleton *a = sample_at(line.least).skeleton, *b = sample_at(line.most).skeleton;
    refuse(line, a == b ? "a number in its graph is no simple formula of the size, as n / 2 is not "
                          "(a float can be computed in the graph, from ones(n).sum())"
                 : a != nullptr && b != nullptr && a->form.constants != b->form.constants
                     ? "it uses an array that was computed or copied for each size"
                     : "its operations keep changing with the size");
  }

  Contents& contents_;
  Samples& samples_;
  const std::ptrdiff_t names_;
  const Sizes example_;
  const Ties ties_;
  std::set<std::int64_t> marks_;  ///< the sizes that are traced wherever a box has them
};

/// The part of the box that has these ties, with 0 for each tied size. It may be empty.
std::optional<Box> with_ties(Box box, const Ties& ties) {
  for (int k = most_names - 1; k >= 0; --k) {
    const std::int64_t first = ties[k];
    if (first == k) continue;
    box.least[first] = std::max(box.least[first], std::exchange(box.least[k], 0));
    box.most[first] = std::min(box.most[first], std::exchange(box.most[k], 0));
    if (box.least[first] > box.most[first]) return {};
  }
  return Box{box.least, box.most, ties};
}

}  // namespace

void survey(Contents& contents, const Function& f, const Box& all, const Sizes& example,
            int place) {
  // With several sizes, the choice by a product's work would cut them along a curve.
  using enum engine::Choices::Blas;
  const engine::ScopedChoices choices(
      {contents.names.size() > 1 ? at_any_size : by_size, !contents.names.empty()});
  Samples samples(contents, f, example, place);
  // Equal sizes lie across the boxes, and a function may well treat them otherwise.
  for (const Ties& ties : {no_ties, Ties{0, 0, 2}, Ties{0, 1, 0}, Ties{0, 1, 1}, Ties{0, 0, 0}}) {
    const std::optional part = with_ties(all, ties);
    if (part && ties_in(part->tied(no_ties), contents.names.size()) == ties)
      Survey(contents, samples, *part, example).cover(*part);
  }
}

}  // namespace weft::exported
