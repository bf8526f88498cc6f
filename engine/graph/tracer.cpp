#include "engine/graph/tracer.hpp"

#include <utility>

#include "engine/graph/weak.hpp"

namespace weft::transforms {

void NumberSteps::add(Formula formula, DType dtype, bool is_condition) {
  steps_.push_back({std::move(formula), dtype, is_condition});
}

void NumberSteps::include(const NumberSteps& other, std::vector<Formula> arguments,
                          std::span<const Number> values) {
  std::size_t own = 0;
  for (Formula& argument : arguments) add(std::move(argument), values[own++].dtype, false);
  for (const auto& [formula, dtype, is_condition] : other.steps_) {
    add([formula,
         count = own++](std::span<const Number> numbers) { return formula(numbers.last(count)); },
        dtype, is_condition);
  }
}

bool NumberSteps::run(std::vector<Number>& numbers) const {
  for (const auto& [formula, dtype, is_condition] : steps_) {
    const Number value = formula(numbers);
    if (value.dtype != dtype || (is_condition && value.bits == 0)) return false;
    numbers.push_back(value);
  }
  return true;
}

Tracer* Tracer::of(const Node& number) {
  if (!number.watchers) return nullptr;
  for (const std::shared_ptr<Watcher>& watcher : *number.watchers) {
    if (!watcher->traces()) continue;
    if (!watcher->is_open()) require_value(number);
    return static_cast<Tracer*>(watcher.get());
  }
  return nullptr;
}

std::vector<Operand> Tracer::stand_ins(std::span<const Operand> arguments) {
  std::vector<Operand> result;
  for (const Operand& argument : arguments) {
    const Array x = ops::is_weak(argument) ? detail::as_array(ops::peek(argument))
                                           : primitive::stand_in(detail::Access::array(argument));
    // An empty array is known in full from its shape.
    if (x.size() > 0) adopt(x, result.size());
    result.emplace_back(x);
  }
  arguments_ = result.size();
  return result;
}

int Tracer::place_of(const Node& node) const {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(&node);
  return found == places_.end() ? -1 : found->second.second;
}

Formula Tracer::formula_of(const Node& number) const {
  return [place = place_of(number)](std::span<const Number> numbers) { return numbers[place]; };
}

void Tracer::define(const Array& number, Number value, Formula formula) {
  const std::lock_guard lock(mutex_);
  adopt(number, arguments_ + steps_.size());
  steps_.add(std::move(formula), value.dtype, false);
}

void Tracer::require(Formula condition) {
  const std::lock_guard lock(mutex_);
  steps_.add(std::move(condition), bool_, true);
}

void Tracer::include(const NumberSteps& steps, std::vector<Formula> arguments,
                     std::span<const Operand> numbers) {
  const std::lock_guard lock(mutex_);
  std::vector<Number> values;
  for (const Operand& number : numbers) {
    adopt(detail::Access::array(number), arguments_ + steps_.size() + values.size());
    values.push_back(ops::peek(number));
  }
  steps_.include(steps, std::move(arguments), values);
}

void Tracer::bound(const Array& counter, std::int64_t low, std::int64_t high) {
  const std::lock_guard lock(mutex_);
  bounds_.try_emplace(&Handle::node(counter), counter, low, high);
}

std::optional<std::pair<std::int64_t, std::int64_t>> Tracer::bounds_of(const Node& node) const {
  const std::lock_guard lock(mutex_);
  const auto found = bounds_.find(&node);
  if (found == bounds_.end()) return {};
  return std::pair(std::get<1>(found->second), std::get<2>(found->second));
}

Array Tracer::integer(std::int64_t value) {
  const std::lock_guard lock(mutex_);
  return integers_.try_emplace(value, primitive::number(value, int64)).first->second;
}

void Tracer::finish() {
  close();
  const std::lock_guard lock(mutex_);
  places_.clear(), bounds_.clear(), integers_.clear();
}

void Tracer::adopt(const Array& x, std::size_t place) {
  watch(Handle::node(x), shared_from_this());
  places_.try_emplace(&Handle::node(x), x, static_cast<int>(place));
}

}  // namespace weft::transforms
