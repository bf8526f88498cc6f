#include "engine/graph/watcher.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace weft::transforms {
namespace {

using detail::Watchers;

std::span<const std::shared_ptr<Watcher>> watchers_of(const Node& node) {
  if (!node.watchers) return {};
  return *node.watchers;
}

void refuse_ended_trace(const Watcher& watcher) {
  if (!watcher.traces() || watcher.is_open()) return;
  throw TraceError(
      "this array was made while a function was traced, and the trace has ended. "
      "Return it from the function instead of keeping it in a captured variable");
}

/// The open watchers of the node's operands that are outside `inner`, the outermost first.
Watchers listeners(Node& node, const Watcher* inner) {
  Watchers all;
  for (const Node* operand : node.operands) {
    for (const std::shared_ptr<Watcher>& watcher : watchers_of(*operand)) {
      refuse_ended_trace(*watcher);
      const bool hears = watcher->is_open() && (inner == nullptr || watcher->level < inner->level);
      if (hears && std::ranges::count(all, watcher) == 0) all.push_back(watcher);
    }
  }
  if (staging != nullptr && !all.empty() &&
      (inner == nullptr || (*staging)->level < inner->level) &&
      std::ranges::count(all, *staging) == 0)
    all.push_back(*staging);
  std::ranges::sort(all, {}, &Watcher::level);
  return all;
}

/// Shares an operand's list where it can.
void add_watchers(Node& result, std::span<const std::shared_ptr<Watcher>> told) {
  const std::span known = watchers_of(result);
  Watchers all(known.begin(), known.end());
  std::ranges::copy_if(told, std::back_inserter(all),
                       [&](const auto& x) { return x->watches(result); });
  if (all.size() == known.size()) return;
  const std::span operands = result.operands;
  const auto alike = std::ranges::find_if(
      operands, [&](const Node* x) { return std::ranges::equal(watchers_of(*x), all); });
  result.watchers = alike != operands.end() ? (*alike)->watchers
                                            : std::make_shared<const Watchers>(std::move(all));
}

void announce_outside(const Watcher* inner, Node& node, std::span<Node* const> results) {
  const Watchers all = listeners(node, inner);
  auto told = all.end();
  Watcher::Reply reply = Watcher::Reply::pass;
  while (told != all.begin() && reply == Watcher::Reply::pass)
    reply = (*--told)->follow(node, results);
  if (results[0] != &node) add_watchers(node, {told, all.end()});
  for (Node* const& result : results) {
    if (reply == Watcher::Reply::replace) announce_outside(told->get(), *result, {&result, 1});
    add_watchers(*result, {told, all.end()});
  }
}

}  // namespace

void watch(Node& node, std::shared_ptr<Watcher> watcher) {
  Watchers all = node.watchers ? *node.watchers : Watchers();
  all.push_back(std::move(watcher));
  node.watchers = std::make_shared<const Watchers>(std::move(all));
}

void announce(Node& node, std::span<Node* const> results) {
  announce_outside(nullptr, node, results);
}

bool is_watched_by(const Node& node, const Watcher& watcher) {
  return std::ranges::any_of(watchers_of(node), [&](const auto& w) { return w.get() == &watcher; });
}

bool is_watched(const Node& node, const Watcher* except) {
  return std::ranges::any_of(watchers_of(node), [&](const auto& watcher) {
    return watcher.get() != except && (watcher->is_open() || watcher->traces());
  });
}

bool is_traced(const Node& node) {
  return std::ranges::any_of(watchers_of(node), &Watcher::traces);
}

void require_value(const Node& node) {
  if (!is_traced(node)) return;
  for (const auto& watcher : watchers_of(node)) refuse_ended_trace(*watcher);
  throw TraceError(
      "a value, or a length that depends on data, was needed while a function was traced. Return "
      "the array and read it after the call; write cond or where(condition, a, b) for a branch, "
      "and "
      "while_loop for a loop; and give repeat and bincount a length");
}

}  // namespace weft::transforms
