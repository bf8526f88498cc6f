// A call of a compiled function: find its trace, and replay it.
#include <weft/compile.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/handle.hpp"
#include "engine/operands/promote.hpp"
#include "engine/transforms/compile/replay.hpp"

namespace weft::detail {
namespace {

using transforms::Circumstances;
using transforms::Replay;
using transforms::Trace;

constexpr std::size_t most_signatures = 32, most_replays = 8;

/// A few values, which forgets the one that was used least recently.
template <class Value, std::size_t capacity>
class Recent {
 public:
  /// `make` may give null, which is not kept. It may also come back here for another value.
  template <class Suits, class Make>
  std::shared_ptr<Value> find_or(Suits suits, Make make) {
    if (std::shared_ptr<Value> found = find(suits)) return found;
    const std::lock_guard making(making_);
    if (std::shared_ptr<Value> found = find(suits)) return found;
    std::shared_ptr<Value> made = make(), forgotten;
    if (!made) return nullptr;
    const std::lock_guard lock(mutex_);
    values_.insert(values_.begin(), made);
    if (values_.size() > capacity) {
      forgotten = std::move(values_.back());
      values_.pop_back();
    }
    return made;
  }

 private:
  template <class Suits>
  std::shared_ptr<Value> find(Suits suits) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(values_, [&](const auto& x) { return suits(*x); });
    if (found == values_.end()) return nullptr;
    std::rotate(values_.begin(), found, found + 1);
    return values_.front();
  }

  std::mutex mutex_;
  std::recursive_mutex making_;
  std::vector<std::shared_ptr<Value>> values_;
};

using Signature = std::vector<std::int64_t>;

Signature signature_of(const Flat& arguments) {
  Signature words;
  words.reserve(2 + arguments.layout.size() + 7 * arguments.leaves.size());
  words.push_back(Access::ordinal(default_device()));  // where the function's new arrays go
  words.push_back(std::ssize(arguments.layout));
  words.insert(words.end(), arguments.layout.begin(), arguments.layout.end());
  for (const Operand& argument : arguments.leaves) {
    words.push_back(static_cast<std::int64_t>(ops::dtype_of(argument)));
    if (ops::is_weak(argument)) {
      words.push_back(-1);
    } else {
      const Shape& shape = engine::shape_of(Access::array(argument));
      words.push_back(std::ssize(shape));
      words.push_back(engine::place_of(Access::array(argument)));
      words.insert(words.end(), shape.begin(), shape.end());
    }
  }
  return words;
}

class Runnable {
 public:
  explicit Runnable(Trace finished) : trace(std::move(finished)) {}

  Arrays run(const Circumstances& now, std::span<const Operand> arguments,
             std::span<const Number> numbers) {
    const auto suits = [&](const Replay& replay) { return replay.circumstances() == now; };
    const auto plan = [&] { return std::make_shared<const Replay>(trace, now); };
    return replays_.find_or(suits, plan)->run(arguments, numbers);
  }

  const Trace trace;

 private:
  Recent<const Replay, most_replays> replays_;
};

struct Variant {
  Variant(Signature key, Trace trace) : signature(std::move(key)), whole(std::move(trace)) {
    if (whole.trace.checked_indices == 0) return;
    if (std::optional<Trace> cheap = transforms::cheap_checks_of(whole.trace))
      checks.emplace(std::move(*cheap));
  }

  Signature signature;
  Runnable whole;
  std::optional<Runnable> checks;
};

bool is_watched(const Operand& argument) {
  return transforms::is_watched(Handle::node(Access::array(argument)));
}

Arrays run(Variant& variant, std::span<const Operand> arguments, std::span<const Number> numbers) {
  const Trace& trace = variant.whole.trace;
  if (std::ranges::any_of(arguments, is_watched))
    return transforms::rebuild(trace, arguments, numbers);
  if (!trace.device) {  // one program runs on one device
    Arrays results = transforms::rebuild(trace, arguments, numbers);
    engine::evaluate(results);
    return results;
  }
  Circumstances now = transforms::prepare(trace, arguments);
  if (variant.checks && std::ranges::count(now.donated, true) > 0) {
    // A call that may be about to fail overwrites nothing.
    const Circumstances sparing{now.threads, now.deterministic,
                                std::vector<bool>(arguments.size())};
    try {
      variant.checks->run(sparing, arguments, numbers);
    } catch (const IndexError&) {
      now = sparing;
    }
  }
  return variant.whole.run(now, arguments, numbers);
}

/// A place for each argument, unless none is a number.
void list_numbers(std::span<const Operand> arguments, std::vector<Number>& numbers) {
  numbers.clear();
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (!ops::is_weak(arguments[k])) continue;
    if (numbers.empty()) numbers.reserve(arguments.size() + 16);
    numbers.resize(arguments.size());
    numbers[k] = ops::peek(arguments[k]);
  }
}

}  // namespace

class Traces::Cache : public Recent<Variant, most_signatures> {};

Array Flat::take_array() {
  Operand& leaf = leaves[next_leaf_++];
  return Access::number(leaf) != nullptr ? as_array(leaf) : Access::take_array(std::move(leaf));
}

Traces::Traces() : cache_(std::make_shared<Cache>()) {}

Flat Traces::call(Flat& arguments, const Body& body) const {
  if (!cache_) throw ValueError("compile: this function has been moved from");
  const Signature signature = signature_of(arguments);
  std::vector<Number> numbers;
  const auto serves = [&](const Variant& variant) {
    if (variant.signature != signature) return false;
    list_numbers(arguments.leaves, numbers);
    return variant.whole.trace.serves(numbers);
  };
  const std::shared_ptr<Variant> variant =
      cache_->find_or(serves, [&]() -> std::shared_ptr<Variant> {
        std::optional<Trace> trace = transforms::trace(arguments, body);
        if (!trace) return nullptr;
        list_numbers(arguments.leaves, numbers);
        trace->steps.run(numbers);
        return std::make_shared<Variant>(signature, std::move(*trace));
      });
  if (!variant) return body(arguments);

  Arrays outputs = run(*variant, arguments.leaves, numbers);
  Flat results = std::exchange(arguments, {});  // for its vectors' memory
  results.leaves.assign(std::move_iterator(outputs.begin()), std::move_iterator(outputs.end()));
  results.layout = variant->whole.trace.layout;
  return results;
}

}  // namespace weft::detail
