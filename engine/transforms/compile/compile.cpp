// A call of a compiled function: find its trace, and replay it.
#include <algorithm>
#include <mutex>
#include <utility>

#include <weft/compile.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/node.hpp"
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
  std::shared_ptr<Value> find_or(Suits suits, Make make) {
    const auto find = [&] {
      const std::lock_guard lock(mutex_);
      const auto* found = values_.find([] { return 0; }, [&](const auto& x) { return suits(*x); });
      return found != nullptr ? *found : nullptr;
    };
    if (std::shared_ptr<Value> found = find()) return found;
    const std::lock_guard making(making_);
    if (std::shared_ptr<Value> found = find()) return found;
    std::shared_ptr<Value> made = make();
    if (!made) return nullptr;
    std::unique_lock lock(mutex_);
    const auto evicted = values_.add(0, made);
    lock.unlock();
    return made;
  }

 private:
  std::mutex mutex_;
  std::recursive_mutex making_;
  runtime::Lru<std::shared_ptr<Value>> values_{capacity};
};

using Signature = std::vector<std::int64_t>;

/// Calls `visit` on each word of a call's signature, which only a new trace stores.
void for_each_word(const Flat& arguments, int device, auto visit) {
  visit(device);
  visit(std::ssize(arguments.layout));
  std::ranges::for_each(arguments.layout, visit);
  for (const Operand& argument : arguments.leaves) {
    visit(static_cast<std::int64_t>(ops::dtype_of(argument)));
    if (ops::is_weak(argument)) {
      visit(-1);
    } else {
      const Node& node = Handle::node(Access::array(argument));
      visit(std::ssize(node.shape));
      visit(node.place);
      std::ranges::for_each(node.shape, visit);
    }
  }
}

class Runnable {
 public:
  explicit Runnable(Trace finished) : trace(std::move(finished)) {}

  Arrays run(const CallOptions& now, std::span<const Operand> arguments,
             std::span<const Number> numbers) {
    const auto suits = [&](const Replay& replay) { return replay.options == now; };
    const auto plan = [&] { return std::make_shared<const Replay>(trace, now); };
    return replays_.find_or(suits, plan)->run(arguments, numbers);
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
  if (variant.checks && !now.donated.empty()) {
    // A call that may be about to fail overwrites nothing.
    const CallOptions sparing{now.target, {}};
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

Traces::Traces() : cache_(std::make_shared<Cache>()) {}

Flat Traces::call(Flat& arguments, const FlatFunction& function) const {
  if (!cache_) throw ValueError("compile: this function has been moved from");
  const int device = Access::ordinal(default_device());  // where the function's new arrays go
  std::vector<Number> numbers;
  const auto serves = [&](const Variant& variant) {
    std::span rest = variant.signature;
    bool is_same = true;
    for_each_word(arguments, device, [&](std::int64_t word) {
      is_same = is_same && !rest.empty() && rest.front() == word;
      if (is_same) rest = rest.subspan(1);
    });
    if (!is_same || !rest.empty()) return false;
    list_numbers(arguments.leaves, numbers);
    return variant.whole.trace.serves(numbers);
  };
  std::shared_ptr<Variant> variant;
  const auto trace = [&] {
    Signature signature;
    for_each_word(arguments, device, [&](std::int64_t word) { signature.push_back(word); });
    variant =
        std::make_shared<Variant>(std::move(signature), transforms::trace(arguments, function));
    list_numbers(arguments.leaves, numbers);
    variant->whole.trace.steps.run(numbers);
    return variant->whole.trace.is_followed ? nullptr : variant;
  };
  if (std::shared_ptr<Variant> kept = cache_->find_or(serves, trace)) variant = std::move(kept);

  Arrays outputs = run(*variant, arguments.leaves, numbers);
  transforms::cut_to_lengths(outputs, variant->whole.trace.lengths);
  Flat results = std::exchange(arguments, {});  // for its vectors' memory
  results.leaves.assign(std::move_iterator(outputs.begin()), std::move_iterator(outputs.end()));
  results.layout = variant->whole.trace.layout;
  return results;
}

}  // namespace weft::detail
