// A call of a compiled function: find its trace, and replay it.
#include <weft/compile.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/evaluate.hpp"
#include "engine/handle.hpp"
#include "engine/ops/promote.hpp"
#include "engine/transforms/replay.hpp"

namespace weft::detail {
namespace {

using transforms::Circumstances;
using transforms::Replay;
using transforms::Trace;

constexpr std::size_t most_signatures = 32, most_replays = 8;

/// A few values by key, which forgets the one that was used least recently.
template <class Key, class Value, std::size_t capacity>
class Recent {
 public:
  /// `make` may give null, which is not kept. It may also come back here for another key.
  template <class Make>
  std::shared_ptr<Value> find_or(const Key& key, Make make) {
    if (std::shared_ptr<Value> found = find(key)) return found;
    const std::lock_guard making(making_);
    if (std::shared_ptr<Value> found = find(key)) return found;
    std::shared_ptr<Value> made = make(), forgotten;
    if (!made) return nullptr;
    const std::lock_guard lock(mutex_);
    entries_.emplace(entries_.begin(), key, made);
    if (entries_.size() > capacity) {
      forgotten = std::move(entries_.back().second);
      entries_.pop_back();
    }
    return made;
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;

  std::shared_ptr<Value> find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  std::mutex mutex_;
  std::recursive_mutex making_;
  std::vector<Entry> entries_;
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

struct Traced {
  explicit Traced(Trace finished) : trace(std::move(finished)) {}

  const Trace trace;
  Recent<Circumstances, const Replay, most_replays> replays;
};

bool is_watched(const Operand& argument) {
  return transforms::is_watched(Handle::node(Access::array(argument)));
}

Arrays run(Traced& traced, std::span<Operand> arguments) {
  if (std::ranges::any_of(arguments, is_watched))
    return transforms::rebuild(traced.trace, arguments);
  if (!traced.trace.device) {  // one program runs on one device
    Arrays results = transforms::rebuild(traced.trace, arguments);
    engine::evaluate(results);
    return results;
  }
  const Circumstances now = transforms::prepare(arguments);
  const auto plan = [&] { return std::make_shared<const Replay>(traced.trace, now); };
  return traced.replays.find_or(now, plan)->run(arguments);
}

}  // namespace

class Traces::Cache : public Recent<Signature, Traced, most_signatures> {};

Array Flat::take_array() { return Access::take_array(std::move(leaves[next_leaf_++])); }

Traces::Traces() : cache_(std::make_shared<Cache>()) {}

Flat Traces::call(Flat arguments, const Body& body) const {
  if (!cache_) throw ValueError("compile: this function has been moved from");
  const std::shared_ptr<Traced> traced = cache_->find_or(signature_of(arguments), [&] {
    std::optional<Trace> trace = transforms::trace(arguments, body);
    return trace ? std::make_shared<Traced>(std::move(*trace)) : nullptr;
  });
  if (!traced) return body(std::move(arguments));

  Arrays outputs = run(*traced, arguments.leaves);
  Flat results = std::move(arguments);  // for its vectors' memory
  results.leaves.assign(std::move_iterator(outputs.begin()), std::move_iterator(outputs.end()));
  results.layout = traced->trace.layout;
  return results;
}

}  // namespace weft::detail
