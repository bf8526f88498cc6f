// Einstein's summation, as views, sums and matrix products.
#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/numerics/subscripts.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {

using namespace ops;

namespace {

constexpr std::size_t most_operands = 256;

/// An array with a different label on each axis.
struct Term {
  int axis_of(int label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }

  /// Those of its labels that are in the set, in their order.
  Labels among(const LabelSet& set) const {
    Labels result = labels;
    std::erase_if(result, [&](int label) { return !set[label]; });
    return result;
  }

  /// With these axes, of which those that it lacks have an extent of 1.
  Array arranged(const Labels& order) const {
    View view(x);
    for (const int label : order)
      axis_of(label) < x.ndim() ? view.keep(axis_of(label)) : view.repeat(1);
    return view.build();
  }

  Term summed_to(const LabelSet& kept) const {
    Shape axes;
    for (const int label : among(~kept)) axes.push_back(axis_of(label));
    return {axes.empty() ? x : sum(x, axes, KeepDims::no, x.dtype()), among(kept)};
  }

  Array x;
  Labels labels;
};

/// A repeated label is a diagonal, and an axis of extent 1 is dropped, so that it broadcasts.
Term term_of(const Array& x, Labels labels) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const int label = labels[axis];
    const auto first = static_cast<int>(std::ranges::find(labels, label) - labels.begin());
    if (x.shape(axis) != 1 && first == axis) continue;
    labels.erase(labels.begin() + axis);
    if (x.shape(axis) == 1) return term_of(squeeze(x, axis), std::move(labels));
    return term_of(moveaxis(diagonal(x, 0, first, axis), -1, first), std::move(labels));
  }
  return {x, std::move(labels)};
}

Labels followed_by(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Term contract(const Term& a, const Term& b, const LabelSet& kept, const Subscripts& subscripts) {
  const auto shape_for = [&](const Labels& labels) {
    Shape shape;
    for (const int label : labels) shape.push_back(subscripts.extents[label]);
    return shape;
  };
  const LabelSet shared = set_of(a.labels) & set_of(b.labels);
  const Labels batch = a.among(shared & kept), inner = a.among(shared & ~kept),
               rows = a.among(~shared), columns = b.among(~shared);
  const Labels labels = followed_by(followed_by(batch, rows), columns);
  if (inner.empty()) return {a.arranged(labels) * b.arranged(labels), labels};
  const auto matrices = [&](const Term& term, const Labels& first, const Labels& second) {
    Shape shape = shape_for(batch);
    shape.push_back(ir::product(shape_for(first))), shape.push_back(ir::product(shape_for(second)));
    return reshape(term.arranged(followed_by(followed_by(batch, first), second)), shape);
  };
  // A BLAS reads a transposed matrix where it lies, but not a reshape of one.
  const auto as_stored = [&](const Term& term, const Labels& first, const Labels& second) {
    const bool is_turned = !first.empty() && term.labels.back() == first.back();
    return is_turned ? matrix_transpose(matrices(term, second, first))
                     : matrices(term, first, second);
  };
  return {
      reshape(matmul(as_stored(a, rows, inner), as_stored(b, inner, columns)), shape_for(labels)),
      labels};
}

}  // namespace

Array einsum(std::string_view text, const Arrays& operands) {
  if (operands.size() > most_operands)
    fail<ValueError>("einsum", "takes at most {} operands, not {}", most_operands, operands.size());
  std::vector<Shape> shapes;
  std::vector<DType> dtypes;
  for (const Array& x : operands) shapes.push_back(x.shape()), dtypes.push_back(x.dtype());
  const Subscripts subscripts(text, shapes);
  const DType dtype = promote(dtypes), working = working_dtype(dtype);

  std::vector<std::optional<Term>> terms;
  for (const Array& x : operands)
    terms.emplace_back(term_of(astype(astype(x, dtype), working), subscripts.inputs[terms.size()]));
  const auto still_needed = [&] {
    LabelSet labels = set_of(subscripts.output);
    for (const std::optional<Term>& term : terms)
      labels |= term ? set_of(term->labels) : LabelSet();
    return labels;
  };
  std::vector<LabelSet> sets;
  for (std::optional<Term>& term : terms) {
    const Term own = *std::exchange(term, {});
    sets.push_back(set_of(term.emplace(own.summed_to(still_needed())).labels));
  }
  const runtime::FloatMode mode;
  for (const auto& [first, second] : contraction_order(sets, subscripts)) {
    const Term a = *std::exchange(terms[first], {}), b = *std::exchange(terms[second], {});
    terms.emplace_back(contract(a, b, still_needed(), subscripts));
  }
  return astype(terms.back()->arranged(subscripts.output), dtype);
}

}  // namespace weft
