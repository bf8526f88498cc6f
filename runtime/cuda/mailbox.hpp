// Pinned memory of the host's, in small pieces.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/cuda/context.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft::runtime::cuda {

/// Pinning is slow, so a piece that comes back is kept. A copy into it may still be queued then,
/// which is harmless: only the GPU writes there, and the next owner's copy comes later.
class Mailboxes {
 public:
  explicit Mailboxes(Context& context) : context_(context) {}

  std::unique_ptr<Mailbox> take(std::size_t words);

 private:
  class Lent;
  struct Shelf {
    std::vector<std::uint64_t*> idle;  ///< with room for all that were made
    std::size_t made = 0;
  };

  void stock(Shelf& shelf, std::size_t words);

  Context& context_;
  std::mutex mutex_;
  std::map<std::size_t, Shelf> shelves_;  ///< by words, a power of two
};

}  // namespace weft::runtime::cuda
