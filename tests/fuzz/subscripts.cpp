#include "tests/fuzz/subscripts.hpp"

#include <algorithm>
#include <array>

namespace weft::fuzz {
namespace {

using oracle::Binary;

DType dtype_holding(Dice& dice, int64_t extent) {
  const DType dtype = random_integer_dtype(dice);
  return oracle::converted(extent, int64, dtype) == extent ? dtype : int32;
}

bool are_distinct(oracle::Positions positions) {
  std::ranges::sort(positions);
  return std::ranges::adjacent_find(positions) == positions.end();
}

std::string end_of_slice(std::optional<int64_t> end) { return end ? text(*end) : "{}"; }

}  // namespace

Term valid_indices(Generator& g, const Extents& shape, int64_t extent, bool from_end) {
  const int64_t count = oracle::product(shape), lowest = from_end ? -extent : 0;
  if (count > 0 && count <= extent - lowest && g.dice.chance(15)) {
    const int64_t start = g.dice.between(lowest, extent - count);
    return reshaped(
        g, g.dice.chance(70) ? g.ramp(count, start, 1) : g.ramp(count, start + count - 1, -1),
        shape);
  }
  const DType dtype = dtype_holding(g.dice, extent);
  if (g.dice.chance(35)) return combine(g, Binary::remainder, g.exactly(shape, dtype), extent);
  const int64_t low = from_end && oracle::is_signed(dtype) && g.dice.chance(50) ? -extent : 0;
  if (g.dice.chance(75)) {
    return g.input(shape, dtype, [=](Dice& data) { return data.between(low, extent - 1); });
  }
  // Runs of equal and of neighbouring positions.
  int64_t position = 0;
  return g.input(shape, dtype,
                 [&](Dice& data) { return position = (position + data.below(2)) % extent; });
}

Term random_indices(Generator& g, const Extents& shape, int64_t extent, Bounds bounds) {
  const bool may_stray = bounds != Bounds::raise || g.allows_bad_indices;
  if (!may_stray || g.dice.chance(25)) return valid_indices(g, shape, extent);
  if (g.dice.chance(20)) {
    const int64_t start = g.dice.between(-4, 4), step = g.dice.one_of({1, 1, 1, 2, -1});
    return reshaped(g, g.ramp(oracle::product(shape), start, step), shape);
  }
  const DType dtype = random_integer_dtype(g.dice);
  if (g.dice.chance(30)) return g.exactly(shape, dtype);
  const int64_t one_in = g.dice.one_of<int64_t>({2, 10, oracle::product(shape) + 1});
  return g.input(shape, dtype, [=](Dice& data) {
    int64_t index = data.between(0, extent - 1);
    if (data.below(one_in) == 0) {
      // Some would be in range if they were cut to 32 bits, or scaled with overflow.
      index = data.one_of({extent, int64_t{-1}, -extent - 1, index + (int64_t{1} << 32),
                           index + (int64_t{1} << 62), INT64_MIN, INT64_MAX,
                           static_cast<int64_t>(data.bits())});
    }
    return oracle::converted(index, int64, dtype);
  });
}

Bounds random_bounds(Dice& dice) {
  return dice.chance(60) ? Bounds::raise : dice.one_of({Bounds::clip, Bounds::wrap, Bounds::drop});
}

Slice random_slice(Generator& g, int64_t extent) {
  const int64_t step = g.dice.one_of({1, 1, 1, 1, 1, 1, -1, -1, 2, 2, -2, 3, 4, 5, -7, 17});
  const int64_t count = g.dice.chance(60) ? std::max<int64_t>(extent - g.dice.below(4), 1)
                                          : random_extent(g.dice, extent);
  const int64_t first = (g.dice.chance(70) ? g.dice : g.data).below(std::abs(extent - count) + 1);
  if (step > 0) return slice(first, first + count, step);
  return slice(first + count - 1, first - 1 - extent, step);
}

void Subscript::add(const Slice& slice) {
  entries_.emplace_back(slice);
  values_.emplace_back(slice);
  code_ += slice.start ? text(", slice(", end_of_slice(slice.start), ", ", end_of_slice(slice.stop),
                              ", ", int64_t{slice.step}, ")")
                       : ", slice()";
}

void Subscript::add(int64_t position) {
  entries_.emplace_back(position);
  values_.emplace_back(Tensor{int64, {}, {static_cast<Real>(position)}});
  code_ += text(", ", position);
}

void Subscript::add(NewAxis axis) {
  entries_.emplace_back(axis);
  values_.emplace_back(axis);
  code_ += ", newaxis";
}

void Subscript::add(const Term& indices) {
  entries_.emplace_back(Operand{});
  values_.emplace_back(oracle::reshape(*indices, indices->shape));
  code_ += text(", $", terms_.size());
  terms_.push_back(indices);
}

oracle::Elements Subscript::elements() const {
  return oracle::locate(terms_[0]->shape, values_, bounds_);
}

std::string Subscript::code() const {
  constexpr std::array modes{"", ".bounds(Bounds::clip)", ".bounds(Bounds::wrap)",
                             ".bounds(Bounds::drop)"};
  return text("$0.at(", code_.empty() ? "" : code_.substr(2), ")",
              modes[static_cast<int>(bounds_)]);
}

std::function<At(const Arrays&)> Subscript::at() const {
  return [entries = entries_, bounds = bounds_](const Arrays& a) {
    std::vector<Index> indices;
    std::size_t next = 1;
    for (const Entry& entry : entries) {
      if (const auto* slice = std::get_if<Slice>(&entry)) indices.emplace_back(*slice);
      if (const auto* position = std::get_if<int64_t>(&entry)) indices.emplace_back(*position);
      if (std::holds_alternative<NewAxis>(entry)) indices.emplace_back(newaxis);
      if (std::holds_alternative<Operand>(entry)) indices.emplace_back(a[next++]);
    }
    return a[0].at(indices).bounds(bounds);
  };
}

Term Subscript::get(Generator& g) const {
  return g.add(code() + ".get()", terms_, oracle::get(*terms_[0], elements()),
               [at = at()](const Arrays& a) { return at(a).get(); });
}

Term Subscript::update(Generator& g, std::optional<Binary> op, const Term& values) const {
  using Method = std::pair<const char*, Array (At::*)(weft::Operand) const>;
  const Method method = !op                      ? Method{"set", &At::set}
                        : op == Binary::add      ? Method{"add", &At::add}
                        : op == Binary::multiply ? Method{"multiply", &At::multiply}
                        : op == Binary::minimum  ? Method{"min", &At::min}
                                                 : Method{"max", &At::max};
  std::vector<Term> operands = terms_;
  operands.push_back(values);
  const oracle::Elements named = elements();
  const bool unique = g.dice.chance(30) && are_distinct(named.positions) && !named.bad_index;
  return g.add(text(code(), unique ? ".unique()." : ".", method.first, "($", terms_.size(), ")"),
               operands,
               oracle::scatter(op, *terms_[0], named, oracle::astype(*values, terms_[0]->dtype)),
               [at = at(), method, unique](const Arrays& a) {
                 return ((unique ? at(a).unique() : at(a)).*method.second)(a.back());
               });
}

}  // namespace weft::fuzz
