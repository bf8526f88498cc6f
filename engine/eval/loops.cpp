#include "engine/eval/loops.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "engine/eval/evaluation.hpp"
#include "engine/graph/walk.hpp"
#include "engine/graph/watcher.hpp"

namespace weft::engine {
namespace {

using detail::Handle;
using detail::StateUse;
using detail::WeakNode;
constexpr auto relaxed = std::memory_order_relaxed;

/// Fewer assignments than this are an expression in several statements, which is best fused.
/// The second is for one variable that is read point by point, as in a sum of terms.
constexpr int least_steps = 6, least_pointwise_steps = 32;
/// Steps that read their state only point by point fuse with each other, up to these depths for one
/// variable and for several. Arrays below this size gain too little to repay the larger kernels.
constexpr int depth_alone = 150, depth_together = 16;
constexpr std::int64_t least_fused_size = 1 << 13;
/// A reader this many times smaller than an array of so many bytes is not to keep it alive.
constexpr std::int64_t least_shrinkage = 8, least_large_bytes = 1 << 16;

struct Variable {
  const Array* address = nullptr;
  WeakNode value{};
  std::uint64_t found = 0, assigned = 0;  ///< when, first and last
  int steps = 0, uncut_steps = 0;
  bool is_pointwise = true;  ///< in its steps since the last cut
};

class Loops {
 public:
  void assign(const Array* address, const Node* old, Node& value) noexcept {
    Variable& variable = entry_for(address);
    const Node* const known =
        variable.address == address && variable.value.is_alive() ? variable.value.get() : nullptr;
    // What is moved from has given its value to the expression.
    const StateUse use = value.state_use.load(relaxed);
    const bool goes_on =
        known != nullptr && (old != nullptr ? old == known : use != StateUse::none);
    if (!goes_on) variable = {.address = address, .found = ++clock_};
    variable.value = WeakNode(value);
    const std::uint64_t previous = std::exchange(variable.assigned, ++clock_);
    variable.is_pointwise = variable.is_pointwise && use != StateUse::other;
    ++variable.steps;
    variable.uncut_steps = value.depth.load(relaxed) > 0 ? variable.uncut_steps + 1 : 0;
    if (old != nullptr || goes_on) value.state_use.store(StateUse::pointwise, relaxed);
    cut_is_due_ = cut_is_due_ || ends_step(variable, previous);
    readers_are_due_ = readers_are_due_ || (goes_on && value.bytes() >= least_large_bytes);
  }

  void note_reader(Node& node) {
    if (readers_.size() == readers_.capacity()) {
      std::erase_if(readers_,
                    [](const WeakNode& x) { return !x.is_alive() || x.get()->evaluated; });
      readers_.reserve(2 * readers_.size());
    }
    readers_.emplace_back(node);
  }

  bool is_due() const { return cut_is_due_ || readers_are_due_; }

  /// The state, if a step has ended, and the small arrays that would keep an old state alive.
  void evaluate() {
    const bool cuts = std::exchange(cut_is_due_, false);
    readers_are_due_ = false;
    if (!cuts && std::ranges::none_of(readers_, &WeakNode::is_alive)) return readers_.clear();
    std::array<std::byte, 2048> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size(),
                                               std::pmr::new_delete_resource());
    // It outlives the lock, since dropping an array may run the deleter of borrowed memory.
    std::pmr::vector<Array> held(&memory);
    held.reserve(variables_.size() + readers_.size());
    std::pmr::vector<Node*> state(&memory), roots(&memory);
    {
      const auto lock = lock_graphs();
      for (Variable& variable : variables_) {
        if (variable.steps < 2 || variable.uncut_steps == 0) continue;
        if (Node* const node = pending(variable.value, held)) state.push_back(node);
      }
      if (!readers_.empty()) {
        const Walk walk(state, &memory);
        for (const WeakNode& reader : readers_) {
          if (!reader.is_alive() || walk.has(*reader.get())) continue;
          if (Node* const node = pending(reader, held)) roots.push_back(node);
        }
      }
    }
    readers_.clear();
    if (cuts) {
      roots.insert(roots.end(), state.begin(), state.end());
      for (Variable& x : variables_) x.uncut_steps = 0, x.is_pointwise = true;
    }
    compute(roots);
  }

 private:
  Variable& entry_for(const Array* address) {
    const auto found = std::ranges::find(variables_, address, &Variable::address);
    if (found != variables_.end()) return *found;
    return *std::ranges::min_element(variables_, {}, [](const Variable& x) {
      return std::pair(x.steps > 1 && x.value.is_alive(), x.assigned);
    });
  }

  /// A step ends with the variable that the loop was last to assign, the first time round.
  bool ends_step(const Variable& variable, std::uint64_t previous) const {
    if (variable.uncut_steps == 0 || variable.steps < least_steps) return false;
    bool is_pointwise = true;
    // Under `jvp` its tangent is a variable too.
    int together = variable.value.get()->duals.empty() ? 0 : 1, depth = 0;
    std::int64_t size = 0;
    for (const Variable& x : variables_) {
      if (x.steps < 2 || x.assigned < previous || !x.value.is_alive()) continue;
      if (x.found > variable.found && variable.uncut_steps < depth_alone) return false;
      is_pointwise = is_pointwise && x.is_pointwise;
      depth = std::max<int>(depth, x.value.get()->depth.load(relaxed));
      size = std::max(size, x.value.get()->size);
      ++together;
    }
    if (!is_pointwise) return true;
    if (together == 1 && variable.steps < least_pointwise_steps) return false;
    return size < least_fused_size || depth >= (together > 1 ? depth_together : depth_alone);
  }

  /// Null unless the node is there to be evaluated. One that an evaluation has passed over may have
  /// had its operands overwritten, if only the graph refers to it.
  static Node* pending(const WeakNode& weak, std::pmr::vector<Array>& held) {
    std::optional<Array> array = weak.lock();
    if (!array) return nullptr;
    Node& node = Handle::node(held.emplace_back(std::move(*array)));
    const bool is_fit = node.depth.load(relaxed) > 0 && !node.recomputed &&
                        !transforms::is_traced(node) &&
                        ir::may_store(node.size, node.footprint.load(relaxed));
    return is_fit ? &node : nullptr;
  }

  std::array<Variable, 24> variables_;
  std::vector<WeakNode> readers_;
  std::uint64_t clock_ = 0;
  bool cut_is_due_ = false, readers_are_due_ = false;
};

/// Trivially destructible, so that it can still be asked after the thread's destructors have run.
struct Thread {
  Loops* loops = nullptr;  ///< null until it makes a node, and after its destructors
  int pauses = 0;
  bool opened = false;
};
thread_local constinit Thread thread;

void open() {
  struct Owner {
    ~Owner() { thread.loops = nullptr; }
    Loops instance;
  };
  thread_local Owner owner;
  thread.loops = &owner.instance;
  thread.opened = true;
}

}  // namespace

NotALoop::NotALoop() { ++thread.pauses; }
NotALoop::~NotALoop() { --thread.pauses; }

void follow_loops(Node& node) {
  const auto [mine, pauses, opened] = thread;
  if (!opened) open();
  if (mine == nullptr || pauses > 0) return;
  if (mine->is_due()) mine->evaluate();
  StateUse use = StateUse::none;
  bool shrinks = false;
  for (const Node* x : node.operands.all()) {
    const StateUse own = x->state_use.load(relaxed);
    if (own == StateUse::none) continue;
    const bool is_pointwise = node.kind == ir::Primitive::elementwise && x->size == node.size;
    use = std::max(use, is_pointwise ? own : StateUse::other);
    shrinks =
        shrinks || (x->bytes() >= least_large_bytes && least_shrinkage * node.size <= x->size);
  }
  node.state_use.store(use, relaxed);
  if (shrinks) mine->note_reader(node);
}

}  // namespace weft::engine

namespace weft {

Array& Array::operator=(const Array& other) & { return *this = Array(other); }

Array& Array::operator=(Array&& other) & noexcept {
  const Array old =
      detail::Handle::adopt(std::exchange(node_, std::exchange(other.node_, nullptr)));
  const bool is_new_value = node_ != nullptr && node_ != old.node_ &&
                            (old.node_ != nullptr || node_->depth.load(engine::relaxed) > 0);
  if (!is_new_value) return *this;
  if (const auto [loops, pauses, opened] = engine::thread; loops != nullptr && pauses == 0)
    loops->assign(this, old.node_, *node_);
  return *this;
}

}  // namespace weft
