#include "engine/eval/pending_checks.hpp"

#include <algorithm>
#include <utility>

namespace weft::engine {
namespace {

/// A loop that never reads its state waits once in so many runs, so that the chain has an end.
constexpr int most_backlog = 128;

}  // namespace

std::shared_ptr<Findings> Findings::open(std::shared_ptr<const ir::Plan> plan, int device,
                                         const Sites& sites, const Inherited& inherited) {
  Evidence evidence{std::move(plan), sites};
  int backlog = 0;
  for (auto [id, failure] : inherited) {
    const int behind = failure->findings != nullptr ? failure->findings->backlog_.load() : 0;
    if (behind == 0 || behind >= most_backlog) {
      failure = engine::await(failure);
    } else {
      backlog = std::max(backlog, behind);
    }
    if (failure) evidence.inherited.emplace_back(id, std::move(failure));
  }
  const int checks = evidence.plan->checks;
  if (checks == 0 && evidence.inherited.empty()) return nullptr;
  if (checks > 0) evidence.mailbox = runtime::cuda::gpu(device).mailbox(checks);

  auto findings = std::make_shared<Findings>();
  findings->found_.resize(evidence.plan->results.size());
  for (std::size_t result = 0; result < findings->found_.size(); ++result)
    findings->promised_.push_back({{}, findings.get(), result});
  findings->evidence_ = std::move(evidence);
  findings->backlog_ = backlog + 1;
  return findings;
}

Failure Findings::failure_of(std::size_t result) noexcept {
  return {shared_from_this(), &promised_[result]};
}

Failure Findings::await(std::size_t result) {
  const std::scoped_lock lock(mutex_);
  if (evidence_) weigh();
  return found_[result];
}

void Findings::weigh() {
  auto& [plan, sites, inherited, mailbox] = *evidence_;
  engine::await(inherited);
  std::pmr::vector<Failure> by_node;
  by_node.reserve(plan->given.size());
  trace_failures(*plan, mailbox ? mailbox->read() : std::span<const std::uint64_t>(), sites,
                 inherited, by_node);
  for (std::size_t k = 0; k < found_.size() && !by_node.empty(); ++k)
    found_[k] = by_node[plan->results[k].node];
  evidence_.reset();
  backlog_ = 0;
}

}  // namespace weft::engine
