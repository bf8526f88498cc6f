// What a run on a GPU found wrong with its indices, which is read only when someone asks.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/eval/index_error.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft::engine {

/// The results of the run keep it, and it keeps those of the runs that made its inputs.
class PendingChecks : public std::enable_shared_from_this<PendingChecks> {
 public:
  /// For a run that is about to be queued. Null if nothing can be wrong with its results.
  static std::shared_ptr<PendingChecks> open(std::shared_ptr<const ir::Plan> plan, int device,
                                             const Sites& sites, const Inherited& inherited);

  /// Where the run is to send its checks. Null if it has none.
  runtime::cuda::Mailbox* mailbox() const { return unread_->mailbox.get(); }

  /// What one of the plan's results is to keep.
  Failure failure_of(std::size_t result) noexcept;

  /// Waits for the run, and gives what is really wrong with one of its results.
  Failure await(std::size_t result);

 private:
  struct Unread {
    std::shared_ptr<const ir::Plan> plan;
    Sites sites;
    Inherited inherited{};
    std::unique_ptr<runtime::cuda::Mailbox> mailbox{};
  };

  void resolve();

  std::mutex mutex_;
  std::optional<Unread> unread_;         ///< until it has been read
  std::vector<DeferredError> promised_;  ///< for each result
  std::vector<Failure> found_;           ///< likewise
  /// The longest chain of unread runs that ends in this one; 0 once it has been read.
  std::atomic<int> backlog_ = 0;
};

/// A failure that has its error, or null if there turns out to be none. May wait for a GPU.
Failure await(const Failure& failure);

/// Throws the error, if there turns out to be one.
void raise(const Failure& failure);

/// Leaves only failures that have their errors.
void await(Inherited& inherited);

}  // namespace weft::engine
