#include "tests/fuzz/generator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <weft/creation.hpp>

namespace weft::fuzz {
namespace {

/// From here on, programs are mostly folds inside folds, which make the most intricate loops.
constexpr std::uint64_t first_nesting_seed = 1'000'000;
/// From here on they run under `vmap` or `scan`.
constexpr std::uint64_t first_row_seed = 2'000'000;

/// Threads, split reductions, tiles and private scatter targets begin at 2^16 to 2^18 elements, and
/// streaming stores at 12 MiB.
int64_t random_typical_size(Dice& dice) {
  const int roll = dice.below(400);
  if (roll == 0) return 3'200'000;
  if (roll < 50) return dice.one_of({70'000, 140'000, 140'000, 280'000, 560'000});
  return dice.one_of({12, 40, 150, 150, 600, 600, 2500, 2500, 9000, 20'000});
}

/// Each program favours some moves and lacks others, which makes rare nestings common.
std::vector<Move> random_repertoire(Dice& dice) {
  std::vector<Move> result;
  for (const auto& family : {elementwise_moves(), layout_moves(), fold_moves(), index_moves(),
                             composite_moves(), toolbox_moves()}) {
    const int favour = dice.one_of({1, 1, 3});
    for (const Move& move : family) {
      const int copies = move.weight * favour * dice.one_of({0, 1, 1, 4});
      result.insert(result.end(), copies, move);
    }
  }
  return result;
}

Extents random_strides(Dice& dice, const Extents& shape) {
  const int rank = static_cast<int>(shape.size());
  Extents strides(rank);
  int64_t span = dice.one_of({1, 1, 1, 2, 3});
  const Extents order =
      dice.chance(50) ? dice.permutation(rank) : oracle::progression(rank, rank - 1, -1);
  for (const int64_t axis : order) {
    strides[axis] = span * dice.one_of({1, 1, 1, 1, 1, -1, -1, 0});
    if (!dice.chance(5)) span *= shape[axis];  // or else the axes overlap, as in sliding windows
    span += dice.one_of({0, 0, 0, 1});
  }
  return strides;
}

std::shared_ptr<const Tensor> shared(Tensor x) { return std::make_shared<Tensor>(std::move(x)); }

}  // namespace

Tensor anything(DType dtype, const Extents& shape) {
  const int64_t size = oracle::product(shape);
  return {dtype, shape, std::vector<Real>(size),
          std::vector<oracle::Interval>(size, {-HUGE_VALL, HUGE_VALL})};
}

Step input_step(std::shared_ptr<const Tensor> value) {
  return {"@.copy()", {}, [=](const Arrays&) { return owned(*value); }, value, value};
}

Generator::Generator(std::uint64_t seed, int round)
    : dice(Dice(seed).bits()),
      data(Dice(~seed).bits() + round),
      nests_(seed >= first_nesting_seed && (seed < first_row_seed || seed % 4 == 0)) {
  typical_size = random_typical_size(dice);
  const int roll = dice.below(100);
  if (roll < 15) program_.style = Style::compiled;
  if (roll >= (nests_ ? 80 : 90) && typical_size < 200'000) program_.style = Style::differentiated;
  if (seed >= first_row_seed) {
    program_.style = roll % 2 == 0 ? Style::mapped : Style::scanned;
    // The order of a longer scan or scatter depends on the batch.
    typical_size = std::min<int64_t>(typical_size, roll % 4 == 1 ? 24 : 5000);
  }
  allows_bad_indices = dice.chance(8) && style() != Style::differentiated;
  program_.threads = dice.one_of({1, 2, 5});
}

Program Generator::run() {
  const std::vector<Move> moves = random_repertoire(dice);
  const int64_t longest = typical_size > 1'000'000 ? 4 : typical_size > 50'000 ? 10 : 30;
  // A few are long enough to meet the limits on a kernel's size.
  const int64_t length = typical_size < 1000 && dice.chance(3) ? 120 : dice.between(3, longest);
  Extents shape = random_shape(dice, typical_size);
  while (nests_ && shape.size() < 2) shape = random_shape(dice, typical_size);
  input(shape, dtype());
  for (int tries = 0; tries < 200 && std::ssize(program_.steps) < length && stuck_.empty();
       ++tries) {
    Term x = operand();
    if (style() == Style::differentiated && dice.chance(80)) x = cast(*this, x, float64);
    if (nests_ && dice.chance(45)) {
      nest(*this, x);
    } else {
      moves[dice.below(std::ssize(moves))].make(*this, x);
    }
  }
  plan_evaluations();
  return std::move(program_);
}

void Generator::plan_evaluations() {
  std::vector<Step>& steps = program_.steps;
  const std::vector<int> last = last_uses(program_);
  const int evaluating = dice.one_of({0, 0, 0, 0, 0, 8, 8, 8, 25, 100});
  const int holding = dice.one_of({0, 0, 5, 20});
  for (int id = 0; id < std::ssize(steps); ++id) {
    steps[id].held = dice.chance(holding);
    if (dice.chance(evaluating)) steps[id].evaluates.push_back(id);
    if (dice.chance(evaluating / 4)) steps[id].evaluates.push_back(dice.below(id + 1));
    if (last[id] == id || dice.chance(3)) steps.back().evaluates.push_back(id);
    if (dice.chance(25)) steps[id].copies = dice.one_of({End::front, End::back});
  }
}

Term Generator::push(Step step) {
  if (!stuck_.empty() && std::ranges::all_of(program_.steps, &std::string::empty, &Step::fault))
    step.fault = stuck_;
  program_.steps.push_back(std::move(step));
  return {static_cast<int>(program_.steps.size()) - 1, program_.steps.back().value};
}

Term Generator::add(std::string code, const std::vector<Term>& operands, Tensor value, Call call) {
  Step step{std::move(code), {}, std::move(call), {}};
  step.tainted = value.bad_index;
  for (const Term& x : operands) {
    step.operands.push_back(x.id);
    step.tainted = step.tainted || program_.steps[x.id].tainted;
  }
  pin(value, [&] {
    Arrays evaluated;
    for (const Term& x : operands) evaluated.push_back(owned(*x));
    return step.call(evaluated);
  });
  step.value = shared(std::move(value));
  return push(std::move(step));
}

Term Generator::map(std::string code, const std::vector<Term>& operands, Tensor value, Call call) {
  pin(value, [&] {
    Arrays flat;
    for (const Term& x : operands) {
      flat.push_back(owned(oracle::reshape(oracle::broadcast_to(*x, value.shape), {value.size()})));
    }
    return call(flat).eval().reshape(value.shape);
  });
  return add(std::move(code), operands, std::move(value), std::move(call));
}

void Generator::pin(Tensor& value, const std::function<Array()>& alone) try {
  if (value.leeway.empty() || value.bad_index || !stuck_.empty()) return;
  Tensor bits = read(alone());
  stuck_ = oracle::difference(value, bits);
  if (stuck_.empty()) value = std::move(bits);
} catch (const Error& error) {
  stuck_ = error.what();
}

Term Generator::map(std::string code, const Term& x, Tensor value, const Operand& number,
                    const CallWithNumber& call) {
  const Term result = map(std::move(code), {x}, std::move(value),
                          [=](const Arrays& a) { return call(a[0], number); });
  program_.steps.back().number = {number, call};
  return result;
}

Term Generator::operand() {
  const int last = static_cast<int>(program_.steps.size()) - 1;
  const Term latest{last, program_.steps[last].value};
  const bool dwindled = latest->size() * 50 < typical_size || latest->size() < 2;
  if (dice.chance(dwindled ? 45 : 80)) return latest;
  const int id = dice.below(last + 1);
  return {id, program_.steps[id].value};
}

std::optional<Term> Generator::earlier(const std::function<bool(const Tensor&)>& suits) {
  std::vector<Term> suitable;
  for (int id = 0; id < std::ssize(program_.steps); ++id) {
    if (suits(*program_.steps[id].value)) suitable.push_back({id, program_.steps[id].value});
  }
  if (suitable.empty()) return {};
  return suitable[dice.below(std::ssize(suitable))];
}

Term Generator::input(const Extents& shape, DType dtype,
                      const std::function<Real(Dice&)>& element) {
  const auto filled = [&](const Extents& extents) {
    Tensor x{dtype, extents, std::vector<Real>(oracle::product(extents))};
    for (Real& value : x.values) value = element(data);
    return shared(std::move(x));
  };
  if (dice.chance(40) || oracle::product(shape) == 0) return push(input_step(filled(shape)));

  const Extents strides =
      dice.chance(60) ? oracle::row_major_strides(shape) : random_strides(dice, shape);
  oracle::Positions positions = oracle::strided(shape, strides);
  const int64_t start = -std::ranges::min(positions);
  for (int64_t& position : positions) position += start;
  const auto flat = filled({std::ranges::max(positions) + 1});
  const End end = data.one_of({End::front, End::back, End::back});
  return push({text("borrowed(read(@), ", shape, ", ", strides, ", ", start,
                    ", End::", end == End::front ? "front)" : "back)"),
               {},
               [=](const Arrays&) { return borrowed(*flat, shape, strides, start, end); },
               shared(oracle::pick(*flat, shape, positions)),
               flat});
}

Term Generator::input(const Extents& shape, DType dtype) {
  if (dice.chance(12)) return formula(shape, dtype);
  using enum Flavour;
  const Flavour flavour =
      dice.chance(25) ? dice.one_of({wide, vast, minute, half_zeros})
                      : dice.one_of({small, small, small, rough, rough, signs, sparse, special});
  return input(shape, dtype, [=](Dice& source) { return random_value(source, dtype, flavour); });
}

Term Generator::formula(const Extents& shape, DType dtype) {
  const int64_t size = oracle::product(shape);
  if (dice.chance(50)) {
    const Real value = dice.chance(50) ? 0 : number(dtype);
    return add(text("full(", shape, ", ", value, ", ", dtype, ")"), {},
               {dtype, shape, std::vector<Real>(size, value)},
               [=](const Arrays&) { return full(shape, weak(value, dtype), dtype); });
  }
  const int64_t start = dice.one_of({0, 0, 3, -7}), step = dice.one_of({1, 1, 2, -1});
  return cast(*this, reshaped(*this, ramp(size, start, step), shape), dtype);
}

Term Generator::ramp(int64_t count, int64_t start, int64_t step) {
  const int64_t stop = start + step * count;
  const oracle::Positions values = oracle::progression(count, start, step);
  return add(text("arange(", start, ", ", stop, ", ", step, ")"), {},
             {int64, {count}, {values.begin(), values.end()}},
             [=](const Arrays&) { return arange(start, stop, step); });
}

Term Generator::fitting(const Extents& shape, DType dtype) {
  const auto fits = [&](const Tensor& x) { return oracle::broadcast(x.shape, shape) == shape; };
  if (const auto x = dice.chance(65) ? earlier(fits) : std::nullopt) return cast(*this, *x, dtype);
  Extents smaller = shape;
  if (dice.chance(40)) {
    for (int64_t& extent : smaller) extent = dice.chance(50) ? 1 : extent;
    while (!smaller.empty() && smaller[0] == 1 && dice.chance(70)) smaller.erase(smaller.begin());
  }
  return input(smaller, dtype);
}

Term Generator::exactly(const Extents& shape, DType dtype) {
  const auto as_large = [&](const Tensor& x) { return x.size() == oracle::product(shape); };
  if (const auto x = dice.chance(60) ? earlier(as_large) : std::nullopt) {
    return cast(*this, reshaped(*this, *x, shape), dtype);
  }
  return dice.chance(25) ? broadcast(*this, fitting(shape, dtype), shape) : input(shape, dtype);
}

DType Generator::dtype() {
  return style() == Style::differentiated && dice.chance(90) ? float64 : random_dtype(dice);
}

Real Generator::number(DType dtype) {
  if (data.chance(25)) return data.below(2);
  using enum Flavour;
  return random_value(data, dtype, data.one_of({small, small, small, rough, special, wide}));
}

Program generate(std::uint64_t seed, int round) { return Generator(seed, round).run(); }

}  // namespace weft::fuzz
