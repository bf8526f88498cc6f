// What `vmap` asks of a primitive. Each one's answer is in engine/primitives/.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/graph/body.hpp"

namespace weft::transforms {

/// How many elements the function that this thread is tracing will be mapped over, or about.
inline thread_local constinit std::int64_t mapped_copies = 1;

/// An array for each element of a batch: with the batch as its first axis, or else the same for
/// all.
struct Mapped {
  Array array;
  bool is_mapped = true;

  /// With that axis in either case.
  Array whole(std::int64_t size) const;
};

/// A node of a body, of whose operands at least one is mapped.
struct Batch {
  /// An operand with the batch's axis, whether or not it is mapped.
  Array whole(std::size_t k) const { return operands[k].whole(size); }
  /// An operand that broadcasts to an element's shape of this rank, as it does to the batch's.
  Array aligned(std::size_t k, int rank) const;
  /// The positions along the batch, for elements of this rank.
  Array positions(int rank) const { return primitive::iota(size, 0, 1, rank); }
  /// The form with the batch's axis before its own.
  ir::Node widened() const;

  const ir::Node& form;
  const Body::Source& source;
  std::vector<Mapped> operands;
  std::int64_t size;
  /// In a loop that some elements have finished: a bool for each, true for the others. A finished
  /// one has to raise no error, and to enter no loop.
  std::optional<Array> active{};
  bool updates_state = false;  ///< of that loop, which a finished element has to leave as it is
};

/// `x` with axes of extent 1 after its first, up to `1 + rank` in all.
Array padded_to_rank(const Array& x, int rank);

/// What `element` gives for each position in a batch, from a loop. Those arrays are `like` these.
std::vector<Mapped> one_by_one(std::int64_t size, const Arrays& like,
                               const std::function<Arrays(const Array& position)>& element);

class Batching {
 public:
  struct Results : std::vector<Mapped> {
    Results() = default;
    Results(Array only) { push_back({std::move(only)}); }
  };

  /// The node's results for the whole batch. This one is a loop over its elements.
  virtual Results batch(const Batch& batch) const;

 protected:
  ~Batching() = default;
};

}  // namespace weft::transforms
