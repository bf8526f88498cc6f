// The formula of a Dim is always a sum of multiples of atoms: variables, products and quotients.
// So terms cancel, and Dims that are always equal have one formula.
#include "ir/graph/formulas.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

thread_local constinit Recorder* recorder = nullptr;

constexpr bool is_moderate(__int128_t x) { return x >= -dim_limit && x <= dim_limit; }

}  // namespace

bool Formulas::evaluate(std::span<std::int64_t> cells, std::span<std::int64_t> sizes) const {
  for (const std::int64_t change : cells.first(variables_)) {
    if (!is_moderate(change)) return false;
  }
  std::int64_t* next = cells.data() + variables_;
  for (const auto& [kind, terms, least, most] : steps_) {
    __int128_t change = 0;
    if (kind == Step::Kind::sum) {
      for (const auto [cell, factor] : terms) change += __int128_t{factor} * cells[cell];
    } else if (kind == Step::Kind::product) {
      change = __int128_t{cells[terms[0].cell]} * cells[terms[1].cell];
    } else {
      const auto [a, b] = std::pair(terms[0], terms[1]);
      if (b.factor + cells[b.cell] == 0) return false;
      change = (a.factor + cells[a.cell]) / (b.factor + cells[b.cell]) - a.factor / b.factor;
    }
    if (change < least || change > most) return false;
    *next++ = static_cast<std::int64_t>(change);
  }
  for (const auto& [size, cell] : results_) sizes[size] += cells[cell];
  return true;
}

Recorder::Recorder(int variables) : steps_(1 + variables), variables_(variables) {
  known_[{Step::Kind::sum, {}}] = 0;
  recorder = this;
}

Recorder::~Recorder() { recorder = nullptr; }

Dim Recorder::variable(std::int64_t value, int which) {
  const Dim x(value, add(Step::Kind::sum, {{1 + which, 1}}));
  if (is_moderate(value)) return x;
  pin(x);
  return value;
}

int Recorder::add(Step::Kind kind, Terms terms) {
  const auto [entry, fresh] = known_.try_emplace({kind, terms}, static_cast<int>(steps_.size()));
  if (fresh) steps_.push_back({kind, std::move(terms)});
  return entry->second;
}

void Recorder::pin(Dim a) { steps_[a.formula()].least = steps_[a.formula()].most = 0; }

Dim Recorder::combined(std::int64_t value, Dim a, std::int64_t x, Dim b, std::int64_t y) {
  std::map<int, __int128_t> factors;
  for (const auto [cell, factor] : steps_[a.formula()].terms)
    factors[cell] += __int128_t{factor} * x;
  for (const auto [cell, factor] : steps_[b.formula()].terms)
    factors[cell] += __int128_t{factor} * y;
  Terms terms;
  for (const auto& [cell, factor] : factors) {
    if (!is_moderate(factor)) return pin(a), pin(b), value;
    if (factor != 0) terms.push_back({cell, static_cast<std::int64_t>(factor)});
  }
  return {value, add(Step::Kind::sum, std::move(terms))};
}

Formulas Recorder::finish(std::span<const Dim> sizes) const {
  std::vector<bool> needed(steps_.size());
  for (const Dim size : sizes) needed[size.formula()] = needed[size.formula()] || size.varies();
  for (std::size_t k = steps_.size(); k-- > 0;) {
    needed[k] =
        needed[k] || (k > 0 && (steps_[k].least > -dim_limit || steps_[k].most < dim_limit));
    for (const auto term : steps_[k].terms) needed[term.cell] = needed[term.cell] || needed[k];
  }
  Formulas result;
  result.variables_ = variables_;
  std::vector<int> cell_of(steps_.size());
  for (int k = 0; k < std::ssize(steps_); ++k) {
    const bool is_variable = k >= 1 && k <= variables_;
    cell_of[k] = is_variable ? k - 1 : static_cast<int>(result.cells());
    if (is_variable || !needed[k]) continue;
    for (auto& term : result.steps_.emplace_back(steps_[k]).terms) term.cell = cell_of[term.cell];
  }
  for (int k = 0; k < std::ssize(sizes); ++k) {
    if (sizes[k].varies()) result.results_.emplace_back(k, cell_of[sizes[k].formula()]);
  }
  return result;
}

Dim Dim::record_sum(Dim a, Dim b) {
  const __int128_t value = __int128_t{a.value_} + b.value_;
  if (recorder == nullptr || !is_moderate(value)) return sum(std::int64_t{a}, std::int64_t{b});
  if (!a.varies() || !b.varies())
    return {static_cast<std::int64_t>(value), a.formula_ + b.formula_};
  return recorder->combined(static_cast<std::int64_t>(value), a, 1, b, 1);
}

// (a + da) (b + db) moves by b da + a db + da db.
Dim Dim::record_product(Dim a, Dim b) {
  const __int128_t wide = __int128_t{a.value_} * b.value_;
  if (recorder == nullptr || !is_moderate(wide)) return product(std::int64_t{a}, std::int64_t{b});
  const Dim linear = recorder->combined(static_cast<std::int64_t>(wide), a, b.value_, b, a.value_);
  if (!a.varies() || !b.varies()) return linear;
  const auto [first, second] = std::minmax(a.formula_, b.formula_);
  const int both = recorder->add(Recorder::Step::Kind::product, {{first, 0}, {second, 0}});
  return sum(linear, {0, recorder->add(Recorder::Step::Kind::sum, {{both, 1}})});
}

Dim Dim::record_quotient(Dim a, Dim b) {
  if (b.is(1)) return a;
  if (std::is_eq(a <=> b)) return 1;
  if (recorder == nullptr || !is_moderate(a.value_) || !is_moderate(b.value_))
    return std::int64_t{a} / std::int64_t{b};
  const int atom = recorder->add(Recorder::Step::Kind::quotient,
                                 {{a.formula_, a.value_}, {b.formula_, b.value_}});
  return {a.value_ / b.value_, recorder->add(Recorder::Step::Kind::sum, {{atom, 1}})};
}

// a < b just when a's change less b's is under the gap between them.
void Dim::record_less(Dim a, Dim b) {
  const __int128_t gap = __int128_t{b.value_} - a.value_;
  if (recorder == nullptr) return;
  const int difference = recorder->combined(0, a, 1, b, -1).formula_;
  Recorder::Step& step = recorder->steps_[difference];
  // A gap past the limit still makes a guard, which has the limit checked.
  const auto bound =
      static_cast<std::int64_t>(std::clamp<__int128_t>(gap, 1 - dim_limit, dim_limit));
  if (gap > 0) {
    step.most = std::min(step.most, bound - 1);
  } else {
    step.least = std::max(step.least, bound);
  }
}

}  // namespace weft::ir
