// Random indices, and subscripts in the three forms that a step needs.
#pragma once

#include "tests/fuzz/generator.hpp"

namespace weft::fuzz {

/// Indices in [0, extent), or also negative ones; from an input, or computed from earlier steps.
Term valid_indices(Generator& g, const Extents& shape, int64_t extent, bool from_end = true);

/// Indices that may be far out of range, if `bounds` or the program allows it.
Term random_indices(Generator& g, const Extents& shape, int64_t extent, Bounds bounds);

Bounds random_bounds(Dice& dice);
Slice random_slice(Generator& g, int64_t extent);

class Subscript {
 public:
  explicit Subscript(const Term& x, Bounds bounds = Bounds::raise) : terms_{x}, bounds_(bounds) {}

  void add(const Slice& slice);
  void add(int64_t position);
  void add(NewAxis axis);
  void add(const Term& indices);

  oracle::Elements elements() const;

  Term get(Generator& g) const;
  /// With no `op`, sets the elements.
  Term update(Generator& g, std::optional<oracle::Binary> op, const Term& values) const;

 private:
  /// Stands for the next operand.
  struct Operand {};
  using Entry = std::variant<Slice, int64_t, NewAxis, Operand>;

  std::string code() const;
  std::function<At(const Arrays&)> at() const;

  std::vector<Term> terms_;
  Bounds bounds_;
  std::vector<Entry> entries_;
  std::vector<oracle::Entry> values_;
  std::string code_;
};

}  // namespace weft::fuzz
