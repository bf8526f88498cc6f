#include "engine/eval/evaluation.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

#include "engine/backend/cuda/steps.hpp"
#include "engine/eval/index_error.hpp"
#include "engine/eval/load_plan.hpp"
#include "engine/eval/pending_checks.hpp"
#include "engine/eval/plan_cache.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/walk.hpp"
#include "engine/graph/watcher.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

using detail::Handle;

// Made while there is memory, and never freed, since the host may evaluate as it exits.
const OutOfMemory& out_of_memory = *new OutOfMemory("eval: out of memory");

/// Counts the claims that have ended, for threads that wait on one.
constinit std::atomic<std::uint32_t> claims_ended = 0;

/// A claim that predates a fork has no thread behind it in the child.
std::uint32_t claim_here(bool overwrites) { return 2 * (fork_count() + 1) + (overwrites ? 1 : 0); }

bool is_busy(const Node* node) {
  if (node->claim == 0 || node->claim >= claim_here(false)) return node->claim != 0;
  if (node->claim % 2 == 0) return false;
  throw Error("eval: another thread was updating this array in place when the process forked");
}

ir::Plan make_plan(std::span<const std::int64_t> key) {
  const runtime::FloatMode mode;
  return ir::make_plan(decode(key), chosen_specialisation());
}

std::pmr::vector<Node*> pending(std::span<Node* const> roots, std::pmr::memory_resource* memory) {
  for (const Node* root : roots) {
    if (root->watchers) transforms::require_value(*root);
  }
  std::pmr::vector<Node*> result(roots.begin(), roots.end(), memory);
  std::erase_if(result, [](const Node* node) { return node->evaluated.load(); });
  return result;
}

class Evaluation {
 public:
  explicit Evaluation(int device) : device_(device) {}
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  ~Evaluation() {
    if (claimed_) end_claims(lock_graphs());
    for (detail::Operands& operands : dropped_)
      std::ranges::for_each(operands.all(), detail::release);
  }

  /// The whole of an evaluation. After `allocate`, only a GPU can fail.
  bool run(std::span<Node* const> roots, std::span<std::byte> destination) {
    if (!claim(roots)) return true;
    if (reads(destination)) return false;
    if (!destination.empty()) spare_readers(destination);
    allocate(destination);
    try {
      program_->run({addresses_, numbers_, checks_, scratch_ ? scratch_->data() : nullptr,
                     pending_checks_ ? pending_checks_->mailbox() : nullptr});
    } catch (const std::exception& error) {
      if (overwrites_) record(lost_to(error));
      throw;
    }
    record(nullptr);
    return true;
  }

 private:
  /// Finds the program, and takes from the graph all that running it needs. False if there turns
  /// out to be nothing to do.
  bool claim(std::span<Node* const> all_roots) {
    const int threads = runtime::thread_count();
    for (auto lock = lock_graphs();; lock.lock()) {
      const std::pmr::vector<Node*> roots = pending(all_roots, &memory_);
      if (roots.empty()) return false;
      const Walk walk(roots, &memory_);
      if (std::ranges::any_of(walk.nodes, is_busy)) {
        const std::uint32_t seen = claims_ended.load();
        lock.unlock();
        claims_ended.wait(seen);
        continue;
      }
      Key key = encode(walk, roots, &memory_);
      const std::size_t graph_words = key.size();
      // No graph's key is one word longer than another's, so this is never taken for the CPU's.
      if (device_ != runtime::on_host) key.push_back(2 * device_ + (deterministic_ ? 1 : 0));
      if ((program_ = find_program(key, threads))) {
        bind(walk);
        return true;
      }
      // The graph may change meanwhile, so it is walked again afterwards.
      lock.unlock();
      program_ = make_program(make_plan(std::span(key).first(graph_words)), threads);
      lock.lock();
      remember_program(key, program_);
      lock.unlock();
    }
  }

  std::shared_ptr<const Program> make_program(ir::Plan plan, int threads) const {
    if (device_ == runtime::on_host) return std::make_shared<Program>(std::move(plan), threads);
    return std::make_shared<Program>(std::move(plan), threads, CudaTarget{device_, deterministic_});
  }

  void bind(const Walk& walk) {
    const ir::Plan& plan = program_->plan();
    numbers_.resize(walk.nodes.size());
    buffers_.resize(plan.buffers.size());
    results_.reserve(plan.results.size());
    dropped_.reserve(plan.results.size());
    for (ir::NodeId id = 0; id < std::ssize(walk.nodes); ++id) {
      Node& node = *walk.nodes[id];
      numbers_[id] = node.bits;
      overwrites_ = overwrites_ || plan.given[id].liveness.reusable;
      if (node.failure) inherited_.emplace_back(id, node.failure);
      if (plan.check_of[id] != ir::none) sites_.emplace_back(id, *node.site);
      // An array that is made by formula costs nothing to make again.
      node.recomputed = !node.operands.all().empty();
    }
    for (std::size_t k = 0; k < plan.buffers.size(); ++k) {
      if (plan.buffers[k].input != ir::none)
        buffers_[k] = walk.nodes[plan.buffers[k].input]->buffer;
    }
    for (const ir::Result& result : plan.results) {
      walk.nodes[result.node]->claim = claim_here(overwrites_);
      results_.push_back(Handle::to(*walk.nodes[result.node]));
    }
    claimed_ = true;
  }

  bool reads(std::span<const std::byte> memory) const {
    return !memory.empty() && std::ranges::any_of(buffers_, [&](const auto& buffer) {
      return buffer && std::less()(buffer->data(), memory.data() + memory.size()) &&
             std::less()(memory.data(),
                         static_cast<const std::byte*>(buffer->data()) + buffer->bytes());
    });
  }

  void allocate(std::span<std::byte> destination) {
    const ir::Plan& plan = program_->plan();
    if (!destination.empty()) {
      // The root is the last node. Its buffer may be a reused input's, which has to stay.
      auto& buffer = buffers_[plan.results.front().buffer];
      if (!buffer)
        buffer = std::make_shared<runtime::Buffer>(destination.data(), destination.size(), nullptr,
                                                   device_);
    }
    addresses_.reserve(buffers_.size());
    for (std::size_t k = 0; k < buffers_.size(); ++k) {
      if (!buffers_[k]) {
        buffers_[k] = std::make_shared<runtime::Buffer>(plan.buffers[k].bytes, device_);
      } else if (buffers_[k]->device() != device_) {
        buffers_[k] = duplicate(*buffers_[k], device_);  // an input that could be anywhere
      }
      addresses_.push_back(buffers_[k]->data());
    }
    if (program_->scratch_bytes() > 0) scratch_.emplace(program_->scratch_bytes(), device_);
    if (plan.checks == 0 && inherited_.empty()) return;
    if (device_ == runtime::on_host) {
      await(inherited_);
      checks_.resize(plan.checks);
      failures_.reserve(plan.given.size());
    } else {
      pending_checks_ =
          PendingChecks::open({program_, &program_->plan()}, device_, sites_, inherited_);
    }
  }

  Failure failure_of(std::size_t result) const noexcept {
    if (pending_checks_) return pending_checks_->failure_of(result);
    return failures_.empty() ? nullptr : failures_[program_->plan().results[result].node];
  }

  /// Inputs may have been overwritten by now, so the results must not stay pending.
  void record(const Failure& loss) noexcept {
    if (device_ == runtime::on_host)
      trace_failures(program_->plan(), checks_, sites_, inherited_, failures_);
    auto lock = lock_graphs();
    for (std::size_t k = 0; k < results_.size(); ++k) {
      const ir::Result result = program_->plan().results[k];
      dropped_.push_back(detail::materialise(Handle::node(results_[k]), buffers_[result.buffer],
                                             loss ? loss : failure_of(k)));
    }
    end_claims(std::move(lock));
  }

  void end_claims(std::unique_lock<std::mutex> lock) {
    for (const Array& result : results_) Handle::node(result).claim = 0;
    claimed_ = false;
    claims_ended.store(claims_ended.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    lock.unlock();
    claims_ended.notify_all();
  }

  const int device_;
  const bool deterministic_ = wants_determinism.load(std::memory_order_relaxed);

  // A small graph is evaluated with no allocation but its result's.
  std::array<std::byte, 4096> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(),
                                              std::pmr::new_delete_resource()};

  std::shared_ptr<const Program> program_;
  bool claimed_ = false, overwrites_ = false;
  std::pmr::vector<Array> results_{&memory_};
  std::pmr::vector<std::shared_ptr<runtime::Buffer>> buffers_{&memory_};
  std::pmr::vector<std::byte*> addresses_{&memory_};
  std::pmr::vector<std::uint64_t> numbers_{&memory_}, checks_{&memory_};
  std::optional<runtime::Buffer> scratch_;
  Sites sites_{&memory_};
  Inherited inherited_{&memory_};
  std::pmr::vector<Failure> failures_{&memory_};   ///< for each node; empty if there is none
  std::shared_ptr<PendingChecks> pending_checks_;  ///< in their place, on a GPU
  /// Released with the graphs unlocked, since that may run the deleter of borrowed memory.
  std::pmr::vector<detail::Operands> dropped_{&memory_};
};

}  // namespace

void raise_out_of_memory() { throw OutOfMemory(out_of_memory); }

void compute(std::span<Node* const> roots) try {
  if (roots.empty()) return;
  const int device = resolved(roots[0]->place);
  const auto is_here = [&](const Node* root) { return resolved(root->place) == device; };
  if (std::ranges::all_of(roots.subspan(1), is_here)) {
    Evaluation(device).run(roots, {});
    return;
  }
  std::vector<Node*> here(roots.begin(), roots.end());
  const auto elsewhere = std::ranges::stable_partition(here, is_here);
  Evaluation(device).run({here.begin(), elsewhere.begin()}, {});
  compute(elsewhere);
} catch (const std::bad_alloc&) {
  raise_out_of_memory();
}

bool compute_into(Node& root, std::byte* destination) try {
  return Evaluation(resolved(root.place))
      .run(std::array{&root}, {destination, static_cast<std::size_t>(root.bytes())});
} catch (const std::bad_alloc&) {
  raise_out_of_memory();
}

ir::Plan plan_for(std::span<Node* const> all_roots) {
  std::pmr::memory_resource* const memory = std::pmr::new_delete_resource();
  auto lock = lock_graphs();
  const std::pmr::vector<Node*> roots = pending(all_roots, memory);
  const Key key = encode(Walk(roots, memory), roots, memory);
  lock.unlock();
  return make_plan(key);
}

}  // namespace weft::engine
