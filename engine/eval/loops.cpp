#include "engine/eval/loops.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <utility>
#include <vector>

#include "engine/eval/early.hpp"
#include "engine/eval/evaluation.hpp"
#include "engine/graph/watcher.hpp"
#include "runtime/threads/per_thread.hpp"

namespace weft::engine {
namespace {

using detail::Handle;
using detail::StateUse;
using detail::WeakNode;

/// Fewer laps than this are an expression in several statements, which is best fused.
/// The second is for one variable that is read point by point, as in a sum of terms.
constexpr int least_laps = 6, least_pointwise_laps = 32;
/// Laps of more operations gain little by fusing, and take long to plan together. So fewer do.
constexpr std::uint64_t most_light_operations = 16;
constexpr int least_heavy_laps = 3;
/// Steps that read their state only point by point fuse with each other, if its arrays are large
/// enough to repay the larger kernels, until they are so deep.
struct Fusing {
  std::int64_t least_bytes;
  int depth;
};
constexpr Fusing alone{1 << 16, 150}, together{1 << 20, 16};

struct Statement {
  const void* site = nullptr;
  const Array* variable = nullptr;

  bool operator==(const Statement&) const = default;
};

/// The statements that are known to end a step. One that is forgotten is soon found again.
class Ends {
 public:
  bool has(Statement statement) const { return table_[slot_of(statement)] == statement; }
  void add(Statement statement) { table_[slot_of(statement)] = statement; }

 private:
  static std::size_t slot_of(Statement statement) {
    const auto word = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
    return (word(statement.site) + 31 * word(statement.variable)) * 0x9e37'79b9'7f4a'7c15 >> 56;
  }

  std::array<Statement, 256> table_{};
};

struct Assignment {
  Statement statement{};
  WeakNode value{};
  std::uint64_t time = 0;
  std::uint64_t chain = 0;  ///< shared by those of a variable that each replaced the one before
  // The thread's counts so far.
  std::uint64_t operations = 0;
  std::uint32_t forced_cuts = 0;

  int laps = 1;             ///< of its statement in that chain, none evaluated by the program
  bool is_carried = false;  ///< the variable is assigned more than once
  bool is_pointwise = true;
};

struct Reader {
  WeakNode value;
  std::uint64_t time;
};

bool is_pending(const WeakNode& x) {
  return x.is_alive() && x.get()->depth.load(std::memory_order_relaxed) > 0;
}

/// The work of the latest lap of a loop.
struct Lap {
  explicit Lap(std::span<const Assignment> assignments) {
    for (const Assignment& x : assignments) {
      if (!x.is_carried || !is_pending(x.value)) continue;
      const Node& node = *x.value.get();
      is_pointwise = is_pointwise && x.is_pointwise;
      depth = std::max<int>(depth, node.depth.load(std::memory_order_relaxed));
      bytes = std::max(bytes, node.bytes());
      // Under `jvp` its tangent is a variable too.
      is_alone = is_alone && !node.watchers && x.chain == assignments.back().chain;
    }
  }

  bool is_pointwise = true, is_alone = true;
  int depth = 0;
  std::int64_t bytes = 0;
};

class Loops {
 public:
  void assign(Statement statement, const Node* old, Node& value) noexcept {
    const StateUse use = value.state_use.load(std::memory_order_relaxed);
    // A single store needs no cut: its next reader evaluates it.
    const bool is_lazy = value.depth.load(std::memory_order_relaxed) > 0 && !value.is_single_store;
    const bool is_awaited = is_lazy && !log(statement, old, value, use);
    if (old != nullptr || use != StateUse::none)
      value.state_use.store(StateUse::assigned, std::memory_order_relaxed);
    if (logged_ > 0 && ends_.has(statement)) end_lap();
    // Readers go with the next cut, unless none seems to be coming.
    if (!is_awaited && !readers_.empty() && value.bytes() >= least_large_bytes)
      due = std::max(due, Due::readers);
  }

  void note_reader(Node& node) {
    if (readers_.size() == readers_.capacity()) {
      std::erase_if(readers_, [](const Reader& x) { return !is_pending(x.value); });
      readers_.reserve(2 * readers_.size());
    }
    readers_.push_back({WeakNode(node), clock_});
  }

  void evaluate_due() { evaluate(std::exchange(due, Due::nothing)); }

  int pauses = 0;

 private:
  std::span<Assignment> log() { return std::span(log_).first(logged_); }

  /// Says whether the statement has run before, since the last cut.
  bool log(Statement statement, const Node* old, Node& value, StateUse use) {
    if (logged_ == log_.size()) make_room();
    Assignment& latest =
        log_[logged_++] = {statement, WeakNode(value), ++clock_, clock_, operations, forced_cuts};
    latest.is_carried =
        old != nullptr && old->state_use.load(std::memory_order_relaxed) == StateUse::assigned;
    const std::uint64_t own = operations - std::exchange(operations_, operations);
    latest.is_pointwise = use != StateUse::other && own <= most_light_operations;
    Assignment* x = &latest;
    const auto step_back = [&](auto is_sought) {
      while (x != log_.data()) {
        if (is_sought(*--x)) return true;
      }
      return false;
    };
    if (!step_back([&](const Assignment& y) { return y.statement.variable == statement.variable; }))
      return false;
    // What is moved from has given its value to the expression.
    if (old != nullptr ? old != x->value.get() : use == StateUse::none || !x->value.is_alive())
      return false;
    latest.chain = x->chain;
    latest.is_carried = x->is_carried = true;
    const auto is_last_lap = [&](const Assignment& y) {
      return y.chain == latest.chain && y.statement == statement;
    };
    if (!is_last_lap(*x) && !step_back(is_last_lap)) return false;
    // Under `jvp` nothing but a handle keeps a value alive.
    const bool is_unread = x->value.get()->depth.load(std::memory_order_relaxed) > 0 &&
                           (x->value.is_alive() || value.watchers);
    if (is_unread || x->forced_cuts != forced_cuts) latest.laps = x->laps + 1;
    const bool is_heavy = operations - x->operations > most_light_operations;
    if (latest.laps >= (is_heavy ? least_heavy_laps : least_laps)) find_end({x, &latest + 1});
    return true;
  }

  /// Given a lap and the first statement of the next. A step ends with the last variable that the
  /// loop carries.
  void find_end(std::span<const Assignment> lap) {
    const Lap work(lap.subspan(1));
    if (work.is_pointwise && work.is_alone && lap.back().laps < least_pointwise_laps) return;
    if (std::ranges::any_of(lap, [&](const Assignment& x) { return ends_step(x); })) return;
    const Assignment* last = &lap.back() - 1;
    while (last->laps < 2) --last;  // at worst as far as the first
    ends_.add(last->statement);
  }

  bool ends_step(const Assignment& x) const { return ends_.has(x.statement); }

  void end_lap() {
    std::size_t first = logged_ - 1;
    while (first > 0 && !ends_step(log_[first - 1])) --first;
    const Lap lap(log().subspan(first));
    const Fusing fusing = lap.is_alone ? alone : together;
    if (!lap.is_pointwise || lap.bytes < fusing.least_bytes) {
      due = Due::each_step;
    } else if (lap.depth >= fusing.depth) {
      due = Due::fused_steps;
      for (Assignment& x : log().first(first)) x.is_carried = false;
    }
  }

  void make_room() {
    const std::uint64_t recent = log_[log_.size() / 2].time;
    const auto dropped = std::ranges::remove_if(
        log_, [&](const Assignment& x) { return x.time < recent || !is_pending(x.value); });
    for (Assignment& x : dropped) x = {};
    logged_ -= dropped.size();
  }

  /// What is to be evaluated, in steps. It is taken out first, since dropping an array may run the
  /// deleter of borrowed memory, and that may use arrays.
  struct Agenda {
    /// One that an evaluation has passed over may have had its operands overwritten, if only the
    /// graph refers to it.
    void add(const WeakNode& weak) {
      std::optional<Array> array = weak.lock();
      if (!array) return;
      Node& node = Handle::node(held.emplace_back(std::move(*array)));
      if (node.depth.load(std::memory_order_relaxed) > 0 && !node.recomputed &&
          !transforms::is_traced(node) &&
          ir::may_store(node.size, node.footprint.load(std::memory_order_relaxed)))
        roots.push_back(&node);
    }

    /// After this, listing cannot fail half way.
    void reserve(std::size_t count) {
      held.reserve(count), roots.reserve(count), ends.reserve(count);
    }

    void end_step() { ends.push_back({held.size(), roots.size()}); }

    struct End {
      std::size_t held, roots;
    };
    std::pmr::vector<Array> held;
    detail::InlineList<Node*, 32> roots{};
    detail::InlineList<End, 32> ends{};
  };

  // The laps before a loop was known are evaluated one by one too, so they need no plan of their
  // own. Its small readers go with each, or they would keep an old state alive.
  void evaluate(Due what) {
    std::array<std::byte, 512> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                               std::pmr::new_delete_resource());
    Agenda agenda{std::pmr::vector<Array>(&memory)};
    agenda.reserve(logged_ + readers_.size());
    LockSet locks = 0;
    for (const Assignment& x : log()) locks |= x.value.get()->locks;
    for (const Reader& x : readers_) locks |= x.value.get()->locks;
    if (const GraphLock lock(locks); what == Due::readers) {
      list_stray_readers(agenda);
    } else {
      list_steps(agenda, what == Due::each_step);
    }
    readers_.clear();

    Agenda::End done{};
    for (const Agenda::End end : agenda.ends) {
      const std::span roots = std::span(agenda.roots).first(end.roots).subspan(done.roots);
      if (done.roots > 0) refresh_depths(roots);
      const auto left =
          std::ranges::remove_if(roots, [](Node* x) { return !may_evaluate_unused(*x); });
      compute({roots.begin(), left.begin()}, Wanted::live_out);
      for (; done.held < end.held; ++done.held) Handle::exchange(agenda.held[done.held], {});
      done = end;
    }
  }

  void list_steps(Agenda& agenda, bool apart) {
    auto reader = readers_.begin();
    for (Assignment& x : log()) {
      if (x.is_carried) agenda.add(x.value);
      const bool is_last = &x == &log().back();
      if (is_last || (apart && ends_step(x))) {
        for (; reader != readers_.end() && (is_last || reader->time < x.time); ++reader)
          agenda.add(reader->value);
        agenda.end_step();
      }
      x.value = {};
    }
    logged_ = 0;
  }

  /// Those that are no part of a variable's next value.
  void list_stray_readers(Agenda& agenda) {
    std::erase_if(readers_, [](const Reader& x) { return !is_pending(x.value); });
    if (readers_.empty()) return;
    for (const Assignment& x : log()) agenda.add(x.value);
    const std::size_t variables = agenda.roots.size();
    for (const Reader& x : readers_) agenda.add(x.value);
    const auto all = std::move(agenda.roots);
    const Walk walk({all.begin(), variables});
    for (Node* reader : std::span(all).subspan(variables)) {
      if (!walk.has(*reader)) agenda.roots.push_back(reader);
    }
    agenda.end_step();
  }

  std::array<Assignment, 512> log_;  ///< since the last cut
  std::size_t logged_ = 0;
  std::vector<Reader> readers_;
  Ends ends_;
  std::uint64_t clock_ = 0, operations_ = 0;
};

/// Null while they are paused, and after the thread's destructors.
Loops* own_loops() {
  Loops* const loops = runtime::per_thread<Loops>();
  return loops != nullptr && loops->pauses == 0 ? loops : nullptr;
}

}  // namespace

NotALoop::NotALoop() {
  if (Loops* const loops = runtime::per_thread<Loops>()) ++loops->pauses;
}

NotALoop::~NotALoop() {
  if (Loops* const loops = runtime::per_thread<Loops>()) --loops->pauses;
}

void evaluate_due() {
  if (Loops* const loops = own_loops()) loops->evaluate_due();
}

void note_small_reader(Node& node) {
  if (Loops* const loops = own_loops()) loops->note_reader(node);
}

Array& assign(Array& variable, Array&& value, const void* site) noexcept {
  const Array old = Handle::exchange(variable, std::move(value));
  Node *const before = Handle::held(old), *const after = Handle::held(variable);
  if (after == nullptr || after == before ||
      (before == nullptr && after->depth.load(std::memory_order_relaxed) == 0))
    return variable;
  if (Loops* const loops = own_loops()) loops->assign({site, &variable}, before, *after);
  return variable;
}

}  // namespace weft::engine

namespace weft {

Array& Array::operator=(const Array& other) & {
  return engine::assign(*this, Array(other), __builtin_return_address(0));
}

Array& Array::operator=(Array&& other) & noexcept {
  return engine::assign(*this, std::move(other), __builtin_return_address(0));
}

}  // namespace weft
