#include "engine/eval/pending_checks.hpp"

#include <algorithm>
#include <utility>

namespace weft::engine {
namespace {

/// A loop that never reads its state waits once in so many runs, so that the chain has an end.
constexpr int most_backlog = 128;

}  // namespace

std::shared_ptr<PendingChecks> PendingChecks::open(std::shared_ptr<const ir::Plan> plan, int device,
                                                   const Sites& sites, const Inherited& inherited) {
  Unread unread{std::move(plan), sites};
  int backlog = 0;
  for (auto [id, failure] : inherited) {
    const int behind =
        failure->pending_checks != nullptr ? failure->pending_checks->backlog_.load() : 0;
    if (behind == 0 || behind >= most_backlog) {
      failure = engine::await(failure);
    } else {
      backlog = std::max(backlog, behind);
    }
    if (failure) unread.inherited.emplace_back(id, std::move(failure));
  }
  const int checks = unread.plan->checks;
  if (checks == 0 && unread.inherited.empty()) return nullptr;
  if (checks > 0) unread.mailbox = runtime::cuda::gpu(device).mailbox(checks);

  auto pending_checks = std::make_shared<PendingChecks>();
  pending_checks->found_.resize(unread.plan->results.size());
  for (std::size_t result = 0; result < pending_checks->found_.size(); ++result)
    pending_checks->promised_.push_back({{}, pending_checks.get(), result});
  pending_checks->unread_ = std::move(unread);
  pending_checks->backlog_ = backlog + 1;
  return pending_checks;
}

Failure PendingChecks::failure_of(std::size_t result) noexcept {
  return {shared_from_this(), &promised_[result]};
}

Failure PendingChecks::await(std::size_t result) {
  const std::scoped_lock lock(mutex_);
  if (unread_) resolve();
  return found_[result];
}

void PendingChecks::resolve() {
  auto& [plan, sites, inherited, mailbox] = *unread_;
  engine::await(inherited);
  std::pmr::vector<Failure> by_node;
  by_node.reserve(plan->given.size());
  trace_failures(*plan, mailbox ? mailbox->read() : std::span<const std::uint64_t>(), sites,
                 inherited, by_node);
  for (std::size_t k = 0; k < found_.size() && !by_node.empty(); ++k)
    found_[k] = by_node[plan->results[k].node];
  unread_.reset();
  backlog_ = 0;
}

Failure await(const Failure& failure) {
  return failure && failure->pending_checks ? failure->pending_checks->await(failure->result)
                                            : failure;
}

void raise(const Failure& failure) {
  if (const Failure known = await(failure)) std::rethrow_exception(known->error);
}

void await(Inherited& inherited) {
  for (auto& [id, failure] : inherited) failure = await(failure);
  std::erase_if(inherited, [](const auto& entry) { return entry.second == nullptr; });
}

}  // namespace weft::engine
