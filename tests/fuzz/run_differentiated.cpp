// Differentiates the float64 part of a program. Indices, masks and all else are frozen at their
// values, so the floats can be nudged off their ties with no change of shape. Then `jvp` is held to
// finite differences, and `vjp` to be its adjoint, also with each step under `checkpoint` or
// `custom_vjp`.
#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include <weft/creation.hpp>
#include <weft/custom_derivatives.hpp>
#include <weft/engine.hpp>
#include <weft/gradients.hpp>

#include "tests/fuzz/dice.hpp"
#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

using Tensors = std::vector<Tensor>;

/// Differences of larger values would be lost in their rounding.
bool is_tame(Real x) { return std::abs(x) < 1000; }

Real within_one(Dice& dice) { return dice.bits() * 0x1p-63L - 1; }

/// Of the same shapes, in [-1, 1].
Tensors random_like(Tensors all, std::uint64_t seed) {
  Dice dice(seed);
  for (Tensor& x : all) {
    for (Real& value : x.values) value = oracle::rounded(within_one(dice), float64);
  }
  return all;
}

Tensors moved(Tensors from, const Tensors& direction, Real distance) {
  for (std::size_t k = 0; k < from.size(); ++k) {
    for (std::int64_t i = 0; i < from[k].size(); ++i) {
      Real& value = from[k].values[i];
      value = oracle::rounded(value + distance * direction[k].values[i], float64);
    }
  }
  return from;
}

Arrays all_owned(const Tensors& all) {
  Arrays result;
  for (const Tensor& x : all) result.push_back(owned(x));
  return result;
}

Tensors read(const Arrays& all) {
  eval(all);
  Tensors result;
  for (const Array& x : all) result.push_back(fuzz::read(x));
  return result;
}

/// The program as a function of its variables.
class Smooth {
 public:
  explicit Smooth(const Program& program) : results(results_of(program)), steps_(program.steps) {
    for (const Step& step : steps_) roles_.push_back(role_of(step));
    for (int id = 0; id < std::ssize(steps_); ++id) {
      const Tensor& value = *steps_[id].value;
      if (roles_[id] == Role::variable) origin.push_back(oracle::reshape(value, value.shape));
      if (roles_[id] == Role::computed) continue;
      results.insert(results.end(), steps_[id].operands.begin(), steps_[id].operands.end());
    }
    std::erase_if(results, [&](int id) { return roles_[id] != Role::computed; });
    for (Tensor& x : origin) std::ranges::replace_if(x.values, std::not_fn(is_tame), 1);
    origin = moved(origin, random_like(origin, 1), 0.05);
  }

  /// The origin, and then a probe to add to each computed step: at most `part` of its value, and
  /// `amount` more.
  Tensors probed(Real part, Real amount = 0) const {
    Tensors all = origin;
    Dice dice(4);
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      if (roles_[id] != Role::computed) continue;
      const Tensor& x = *steps_[id].value;
      all.push_back(oracle::reshape(x, x.shape));
      for (Real& value : all.back().values)
        value = oracle::rounded((value * part + amount) * within_one(dice), float64);
    }
    return all;
  }

  Arrays operator()(const Arrays& variables) const {
    const Arrays all = every_step(variables);
    Arrays chosen;
    for (const int id : results) chosen.push_back(all[id]);
    return chosen;
  }

  /// Whether some step has no finite slope at the origin, as `sqrt(x - x)` has not. Only then may a
  /// derivative be NaN.
  bool is_singular() const {
    const Tensors here = read(every_step(all_owned(origin))),
                  near = read(every_step(all_owned(probed(0, 1e-12L))));
    for (std::size_t id = 0; id < here.size(); ++id) {
      for (std::int64_t i = 0; i < here[id].size(); ++i) {
        const Real change = std::abs(near[id].values[i] - here[id].values[i]);
        if (!(change < 1e-8L) || !is_tame(here[id].values[i])) return true;
      }
    }
    return false;
  }

  Arrays every_step(const Arrays& variables) const {
    Arrays all;
    auto next = variables.begin(), probe = next + std::ssize(origin);
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      Arrays operands;
      for (const int operand : steps_[id].operands) operands.push_back(all[operand]);
      all.push_back(roles_[id] == Role::variable   ? *next++
                    : roles_[id] == Role::computed ? call(id, operands)
                                                   : owned(*steps_[id].value));
      if (roles_[id] == Role::computed && probe != variables.end()) all.back() += *probe++;
    }
    return all;
  }

  std::vector<int> results;
  Tensors origin;
  bool wraps_steps = false;

 private:
  enum class Role : std::uint8_t { constant, variable, computed };

  Array call(std::size_t id, const Arrays& operands) const {
    const Step& step = steps_[id];
    if (!wraps_steps) return step.call(operands);
    // Indices and masks are captured, so that their values can be read.
    std::vector<std::size_t> places;
    Arrays varying;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (roles_[step.operands[k]] != Role::constant)
        places.push_back(k), varying.push_back(operands[k]);
    }
    const auto f = [&](const Arrays& given) {
      Arrays all = operands;
      for (std::size_t k = 0; k < places.size(); ++k) all[places[k]] = given[k];
      return Arrays{step.call(all)};
    };
    if (id % 2 == 0 && !step.code.starts_with("unique(")) return checkpoint(f)(varying)[0];
    return custom_vjp(
        f, [&](const Arrays& x) { return std::pair(f(x), x); },
        [&](const Arrays& x, const Arrays& g) { return vjp(f, x, g).second; })(varying)[0];
  }

  Role role_of(const Step& step) const {
    if (step.value->dtype != float64) return Role::constant;
    const auto varies = [&](int id) { return roles_[id] != Role::constant; };
    const bool follows = std::ranges::any_of(step.operands, varies) &&
                         std::ranges::all_of(step.value->values, is_tame);
    return follows ? Role::computed : Role::variable;
  }

  const std::vector<Step>& steps_;
  std::vector<Role> roles_;
};

void check_against_differences(const Smooth& f, const Tensors& direction, const Tensors& slopes) {
  constexpr std::array<Real, 4> distances{1e-5L, -1e-5L, 1e-7L, -1e-7L};
  const Tensors here = read(f(all_owned(f.origin)));
  const Tensors misrounded = read(f(all_owned(f.probed(1e-15L))));
  std::vector<Tensors> there;
  for (const Real h : distances) there.push_back(read(f(all_owned(moved(f.origin, direction, h)))));
  for (std::size_t k = 0; k < here.size(); ++k) {
    for (std::int64_t i = 0; i < here[k].size(); ++i) {
      const Real slope = slopes[k].values[i];
      const auto quotient = [&](int j) {
        return (there[j][k].values[i] - here[k].values[i]) / distances[j];
      };
      const Real estimate = quotient(0), scale = 1 + std::abs(estimate);
      // Near a kink or a pole the quotients disagree, and there is no telling.
      const auto agrees = [&](int j) { return std::abs(quotient(j) - estimate) < 1e-3L * scale; };
      if (!agrees(1) || !agrees(2) || !agrees(3) || !is_tame(here[k].values[i])) continue;
      // A result that magnifies rounding can hide the whole step, as `atan2` does of differences
      // between saturated `tanh`s. The quotients then agree, and are all wrong.
      const Real noise = std::abs(misrounded[k].values[i] - here[k].values[i]);
      if (noise / distances[0] > 1e-2L * scale) continue;
      if (std::isfinite(slope) && std::abs(slope - estimate) > 1e-2L * scale) {
        throw std::runtime_error(text("v", f.results[k], ": jvp gives ", slope, " for element ", i,
                                      ", and differences give ", estimate));
      }
    }
  }
}

struct InnerProduct {
  InnerProduct(const Tensors& a, const Tensors& b) {
    for (std::size_t k = 0; k < a.size(); ++k) {
      for (std::int64_t i = 0; i < a[k].size(); ++i) {
        value += a[k].values[i] * b[k].values[i];
        magnitude += std::abs(a[k].values[i] * b[k].values[i]);
      }
    }
  }

  Real value = 0, magnitude = 1;
};

/// What rounding may do to a backward pass. The cotangents of its steps can be vast and then
/// cancel, as under `prod(x - min(x))`, which takes the small ones with them.
Real rounding_error(const Smooth& f, const Tensors& weights) {
  Real total = 0;
  for (const Tensor& x :
       read(vjp(std::cref(f), all_owned(f.probed(0)), all_owned(weights)).second)) {
    for (const Real value : x.values) total += std::isfinite(value) ? std::abs(value) : 0;
  }
  return 1e-15L * total;
}

}  // namespace

void run_differentiated(const Program& program) {
  Smooth f(program);
  if (f.results.empty()) return;
  const Tensors direction = random_like(f.origin, 2);
  const Tensors slopes = read(jvp(std::cref(f), all_owned(f.origin), all_owned(direction)).second);
  check_against_differences(f, direction, slopes);

  const Tensors weights = random_like(slopes, 3);
  for (const bool wraps_steps : {false, true}) {
    f.wraps_steps = wraps_steps;
    const Tensors gradients =
        read(vjp(std::cref(f), all_owned(f.origin), all_owned(weights)).second);
    const InnerProduct forward(weights, slopes), reverse(gradients, direction);
    const Real gap = std::abs(forward.value - reverse.value);
    const bool is_wrong = std::isfinite(forward.value + reverse.value)
                              ? gap > 1e-8L * (forward.magnitude + reverse.magnitude) &&
                                    gap > rounding_error(f, weights)
                              : !f.is_singular();
    if (is_wrong)
      throw std::runtime_error(text("jvp gives ", forward.value, " and vjp ", reverse.value,
                                    wraps_steps ? " through wrapped steps" : ""));
  }
}

}  // namespace weft::fuzz
