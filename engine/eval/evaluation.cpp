#include "engine/eval/evaluation.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

#include "engine/eval/elements.hpp"
#include "engine/eval/plan_cache.hpp"
#include "engine/graph/body.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/walk.hpp"
#include "engine/graph/watcher.hpp"

namespace weft::engine {
namespace {

using detail::Handle;

/// Work on arrays up to this large costs less than letting an interpreter's other threads in.
constexpr std::int64_t most_brief_elements = 1024;

/// For threads that wait on a claim. The second counts those that have ended meanwhile.
constinit std::atomic<std::uint32_t> waiting = 0, claims_ended = 0;

/// A claim that predates a fork has no thread behind it in the child.
std::uint32_t claim_here(bool overwrites) { return 2 * (fork_count() + 1) + (overwrites ? 1 : 0); }

bool is_busy(const Walk::Visit& visit) {
  const Node* const node = visit.node;
  if (node->evaluated.load(std::memory_order_relaxed)) return false;
  if (node->claim == 0 || node->claim >= claim_here(false)) return node->claim != 0;
  if (node->claim % 2 == 0) return false;
  throw Error("eval: another thread was updating this array in place when the process forked");
}

using Roots = detail::InlineList<Node*, 16>;

Roots pending(std::span<Node* const> roots) {
  Roots result;
  for (Node* root : roots) {
    if (root->watchers) transforms::require_value(*root);
    if (!root->evaluated.load()) result.push_back(root);
  }
  return result;
}

/// Under `jvp` a tangent is evaluated with its array. Left pending, it would keep alive every array
/// that it was made from. It comes first, so that the walk takes the two step by step.
void add_with_tangents(Node& root, Arrays& roots) {
  for (const std::shared_ptr<detail::Dual>& dual : root.duals) {
    const auto& [level, primal, tangent, selected] = *dual;
    for (const Array* x : {&tangent, selected ? &*selected : &tangent, &primal}) {
      if (level != 0 && !transforms::is_traced(Handle::node(*x)))
        add_with_tangents(Handle::node(*x), roots);
    }
  }
  roots.push_back(Handle::to(root));
}

class Evaluation {
 public:
  Evaluation(int device, Wanted wanted) : target_(current_target(device)), wanted_(wanted) {}
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  ~Evaluation() noexcept(false) {
    if (claimed_) {
      GraphLock lock(locks_);
      end_claims(lock);
    }
    for (detail::Operands& operands : dropped_) std::ranges::for_each(operands, detail::release);
  }

  /// The whole of an evaluation. After `allocate`, only a GPU or an interrupt can fail it.
  [[gnu::flatten]] bool run(std::span<Node* const> roots, std::span<std::byte> destination) {
    if (!claim(roots)) return true;
    if (reads(destination)) return false;
    if (!destination.empty()) write_into(destination);
    if (!is_brief_) suspension_.begin();
    run_->allocate();
    try {
      run_->launch();
    } catch (const std::exception& error) {
      if (overwrites_) record(lost_to(error));
      throw;
    }
    record(nullptr);
    return true;
  }

 private:
  /// Finds the executable, and takes from the graph all that running it needs. False if there turns
  /// out to be nothing to do.
  bool claim(std::span<Node* const> all_roots) {
    locks_ = locks_of(all_roots);
    for (std::shared_ptr<const CachedPlan> plan;;) {
      GraphLock lock(locks_);
      const Roots roots = pending(all_roots);
      if (roots.empty()) return false;
      const Walk walk(roots);
      if (std::ranges::any_of(walk.visits, is_busy)) {
        const std::uint32_t seen = (++waiting, claims_ended.load());
        lock.unlock();
        suspension_.begin();
        claims_ended.wait(seen), --waiting;
        continue;
      }
      const Key key = encode(walk, wanted_);
      std::shared_ptr<const Executable> executable = plan && plan->serves(key, target_, sizes_)
                                                         ? plan->executable
                                                         : recent_executable(key, target_, sizes_);
      if (executable) {
        bind(walk, run_.emplace(std::move(executable), &memory_, sizes_));
        return true;
      }
      // The graph may change meanwhile, so it is walked again afterwards.
      lock.unlock();
      suspension_.begin();
      plan = find_or_make_plan(key, target_);
    }
  }

  void bind(const Walk& walk, Run& run) {
    const ir::Plan& plan = run.plan();
    std::uint64_t* const numbers = numbers_.extend(walk.visits.size());
    run.numbers = numbers_;
    results_.reserve(plan.results.size());
    dropped_.reserve(plan.results.size());
    for (ir::NodeId id = 0; id < std::ssize(walk.visits); ++id) {
      Node& node = *walk.visits[id].node;
      numbers[id] = node.bits;
      is_brief_ = is_brief_ && node.size <= most_brief_elements && node.kind != ir::Primitive::loop;
      if (node.failure) run.inherited.emplace_back(id, node.failure);
      // An array that is made by formula costs nothing to make again.
      if (node.operands.empty()) continue;
      node.recomputed = true;
      if (node.kind == ir::Primitive::check) run.sites.emplace_back(id, *node.site);
      if (node.kind != ir::Primitive::loop) continue;
      for (const primitive::CheckSite& site : node.body->sites) run.sites.emplace_back(id, site);
    }
    for (std::size_t k = 0; const ir::Buffer& buffer : plan.buffers) {
      if (buffer.input != ir::none) {
        run.buffers[k] = walk.visits[buffer.input].node->buffer;
        overwrites_ = overwrites_ || plan.given[buffer.input].liveness.reusable;
      }
      ++k;
    }
    for (const ir::Result& result : plan.results) {
      walk.visits[result.node].node->claim = claim_here(overwrites_);
      results_.push_back(Handle::to(*walk.visits[result.node].node));
    }
    claimed_ = true;
  }

  bool reads(std::span<const std::byte> memory) const {
    return !memory.empty() && std::ranges::any_of(run_->buffers, [&](const auto& buffer) {
      return buffer && std::less()(buffer->data(), memory.data() + memory.size()) &&
             std::less()(memory.data(),
                         static_cast<const std::byte*>(buffer->data()) + buffer->bytes());
    });
  }

  void write_into(std::span<std::byte> destination) {
    spare_readers(destination);
    // The root is the last node. Its buffer may be a reused input's, which has to stay.
    auto& buffer = run_->buffers[run_->plan().results.front().buffer];
    if (!buffer)
      buffer = std::make_shared<runtime::Buffer>(destination.data(), destination.size(), nullptr,
                                                 target_.device);
  }

  /// Inputs may have been overwritten by now, so the results must not stay pending.
  void record(const Failure& loss) noexcept {
    GraphLock lock(locks_);
    for (std::size_t k = 0; k < results_.size(); ++k) {
      const ir::Result result = run_->plan().results[k];
      dropped_.push_back(detail::materialise(Handle::node(results_[k]),
                                             std::shared_ptr(run_->buffers[result.buffer]),
                                             loss ? Failure(loss) : run_->failure_of(k)));
    }
    end_claims(lock);
  }

  void end_claims(GraphLock& lock) {
    for (const Array& result : results_) Handle::node(result).claim = 0;
    claimed_ = false;
    lock.unlock();
    if (waiting.load() > 0) ++claims_ended, claims_ended.notify_all();
  }

  Suspension suspension_;  ///< ends last, when the claims have
  const Target target_;
  const Wanted wanted_;
  LockSet locks_ = 0;

  // A small graph is evaluated with no allocation but its result's.
  std::array<std::byte, 2048> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(),
                                              std::pmr::new_delete_resource()};

  Sizes sizes_;
  detail::InlineList<std::uint64_t, 64> numbers_;
  std::optional<Run> run_;
  bool claimed_ = false, overwrites_ = false, is_brief_ = true;
  std::pmr::vector<Array> results_{&memory_};
  /// Released with the graphs unlocked, since that may run the deleter of borrowed memory.
  std::pmr::vector<detail::Operands> dropped_{&memory_};
};

void compute_by_device(std::span<Node* const> roots, Wanted wanted) {
  if (roots.empty()) return;
  const int device = resolved(roots[0]->place);
  const auto is_here = [&](const Node* root) { return resolved(root->place) == device; };
  if (std::ranges::all_of(roots.subspan(1), is_here)) {
    Evaluation(device, wanted).run(roots, {});
    return;
  }
  std::vector<Node*> here(roots.begin(), roots.end());
  const auto elsewhere = std::ranges::stable_partition(here, is_here);
  Evaluation(device, wanted).run({here.begin(), elsewhere.begin()}, {});
  compute_by_device(elsewhere, wanted);
}

}  // namespace

void compute(std::span<Node* const> roots, Wanted wanted) try {
  for (Node* root : roots) evaluate_if_single(*root);
  if (std::ranges::all_of(roots, [](const Node* root) { return root->duals.empty(); }))
    return compute_by_device(roots, wanted);
  Arrays arrays;
  for (const GraphLock lock(detail::duals_lock); Node * root : roots)
    add_with_tangents(*root, arrays);
  std::vector<Node*> all;
  for (const Array& x : arrays) all.push_back(&Handle::node(x));
  compute_by_device(all, Wanted::all);
} catch (const std::bad_alloc&) {
  detail::raise_out_of_memory("eval");
}

bool compute_into(Node& root, std::byte* destination) try {
  return Evaluation(resolved(root.place), Wanted::all)
      .run(std::array{&root}, {destination, static_cast<std::size_t>(root.bytes())});
} catch (const std::bad_alloc&) {
  detail::raise_out_of_memory("eval");
}

ir::Plan plan_for(std::span<Node* const> all_roots) {
  GraphLock lock(locks_of(all_roots));
  const Key key = encode(Walk(pending(all_roots)), Wanted::all);
  lock.unlock();
  return plan_of(decode(key), all_roots.empty() ? runtime::on_host : resolved(all_roots[0]->place));
}

}  // namespace weft::engine
