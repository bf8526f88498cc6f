// How a transform learns what is made from its arrays.
//
// A node lists the transforms that watch it, and passes them on to the nodes made from it. So
// transforms nest without confusing their variables, a function may work on several threads, and
// outside a transform the cost is one test for each operand.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "engine/graph/node.hpp"

namespace weft::detail {

class Watcher {
 public:
  enum class Reply : std::uint8_t {
    pass,     ///< the transforms outside it are to hear of the node too
    absorb,   ///< they are not
    replace,  ///< it has given each result another form, of which they are to hear instead
  };

  explicit Watcher(bool traces) : traces_(traces) {}
  virtual ~Watcher() = default;

  /// Hears of a new node with an operand that it watches. Most nodes are their own only result.
  virtual Reply follow(Node& node, std::span<Node* const> results) = 0;
  /// Whether it goes on to watch a result that it has just heard of.
  virtual bool watches(const Node& result) const = 0;

  /// Whether its arrays stand for arguments yet to come, and have no values.
  bool traces() const { return traces_; }
  bool is_open() const { return open_; }
  void close() { open_ = false; }

  /// A transform has a higher level than those that it is inside.
  const std::uint64_t level = ++levels_;

 private:
  static inline constinit std::atomic<std::uint64_t> levels_ = 0;
  const bool traces_;
  std::atomic<bool> open_ = true;
};

}  // namespace weft::detail

namespace weft::transforms {

using detail::Handle;
using detail::Node;
using detail::Watcher;

/// Adds the innermost watcher to a node that has only just been made.
void watch(Node& node, std::shared_ptr<Watcher> watcher);

/// Tells the watchers of a new node's operands about it, the innermost first.
void announce(Node& node, std::span<Node* const> results);

bool is_watched_by(const Node& node, const Watcher& watcher);

/// Whether some transform, other than `except`, needs to hear what is made from the node.
bool is_watched(const Node& node, const Watcher* except = nullptr);

bool is_traced(const Node& node);

/// On all threads, since a function may work on several.
inline constinit std::atomic<int> open_traces = 0;

/// The tracer of the innermost loop or branch whose body this thread is in, or null. It takes all
/// that any transform follows, so that work on captured arrays is part of the body too.
inline thread_local constinit const std::shared_ptr<Watcher>* staging = nullptr;

/// Raises a TraceError if the node is traced.
void require_value(const Node& node);

}  // namespace weft::transforms
