// A call of a compiled function: find its trace, and replay it.
#include <weft/compile.hpp>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/handle.hpp"
#include "engine/operands/promote.hpp"
#include "engine/transforms/compile/replay.hpp"
#include "runtime/cache/lru.hpp"

namespace weft::detail {
namespace {

using transforms::CallOptions;
using transforms::Replay;
using transforms::Trace;

constexpr std::size_t most_signatures = 32, most_replays = 8;

/// A cache that threads share, in which one at a time makes what is missing.
template <class Value, std::size_t capacity>
class Shared {
 public:
  /// `make` may give null, which is not kept. It may also come back here for another value.
  template <class Suits, class Make>
  std::shared_ptr<Value> find_or(std::size_t hash, Suits suits, Make make) {
    const auto find = [&] {
      const std::lock_guard lock(mutex_);
      const auto* found = values_.find(hash, [&](const auto& x) { return suits(*x); });
      return found != nullptr ? *found : nullptr;
    };
    if (std::shared_ptr<Value> found = find()) return found;
    const std::lock_guard making(making_);
    if (std::shared_ptr<Value> found = find()) return found;
    std::shared_ptr<Value> made = make();
    if (!made) return nullptr;
    std::unique_lock lock(mutex_);
    const auto evicted = values_.add(hash, made);
    lock.unlock();
    return made;
  }

 private:
  std::mutex mutex_;
  std::recursive_mutex making_;
  runtime::Lru<std::shared_ptr<Value>> values_{capacity};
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

  Arrays run(const CallOptions& now, std::span<const Operand> arguments,
             std::span<const Number> numbers) {
    const auto suits = [&](const Replay& replay) { return replay.options == now; };
    const auto plan = [&] { return std::make_shared<const Replay>(trace, now); };
    return replays_.find_or(0, suits, plan)->run(arguments, numbers);
  }

  const Trace trace;

 private:
  Shared<const Replay, most_replays> replays_;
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
  if (trace.is_followed || std::ranges::any_of(arguments, is_watched))
    return transforms::rebuild(trace, arguments, numbers);
  if (!trace.device) {  // one program runs on one device
    Arrays results = transforms::rebuild(trace, arguments, numbers);
    engine::evaluate(results);
    return results;
  }
  CallOptions now = transforms::prepare(trace, arguments);
  if (variant.checks && std::ranges::count(now.donated, true) > 0) {
    // A call that may be about to fail overwrites nothing.
    const CallOptions sparing{now.target, std::vector<bool>(arguments.size())};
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

class Traces::Cache : public Shared<Variant, most_signatures> {};

Array Flat::take_array() {
  Operand& leaf = leaves[next_leaf_++];
  return Access::number(leaf) != nullptr ? as_array(leaf) : Access::take_array(std::move(leaf));
}

Traces::Traces() : cache_(std::make_shared<Cache>()) {}

Flat Traces::call(Flat& arguments, const FlatFunction& function) const {
  if (!cache_) throw ValueError("compile: this function has been moved from");
  const Signature signature = signature_of(arguments);
  std::vector<Number> numbers;
  const auto serves = [&](const Variant& variant) {
    if (variant.signature != signature) return false;
    list_numbers(arguments.leaves, numbers);
    return variant.whole.trace.serves(numbers);
  };
  std::shared_ptr<Variant> variant;
  const auto trace = [&] {
    variant = std::make_shared<Variant>(signature, transforms::trace(arguments, function));
    list_numbers(arguments.leaves, numbers);
    variant->whole.trace.steps.run(numbers);
    return variant->whole.trace.is_followed ? nullptr : variant;
  };
  const std::size_t hash =
      std::accumulate(signature.begin(), signature.end(), std::size_t{0},
                      [](std::size_t sum, std::size_t word) { return 31 * sum + word; });
  if (std::shared_ptr<Variant> kept = cache_->find_or(hash, serves, trace))
    variant = std::move(kept);

  Arrays outputs = run(*variant, arguments.leaves, numbers);
  Flat results = std::exchange(arguments, {});  // for its vectors' memory
  results.leaves.assign(std::move_iterator(outputs.begin()), std::move_iterator(outputs.end()));
  results.layout = variant->whole.trace.layout;
  return results;
}

}  // namespace weft::detail
