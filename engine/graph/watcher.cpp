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
      "compile: this array was made while a function was traced, and the trace has ended. "
      "Return it from the function instead of keeping it in a captured variable");
}

}  // namespace

void watch(Node& node, std::shared_ptr<Watcher> watcher) {
  Watchers all = node.watchers ? *node.watchers : Watchers();
  all.push_back(std::move(watcher));
  node.watchers = std::make_shared<const Watchers>(std::move(all));
}

void announce(Node& node) {
  Watchers all;
  for (const Node* operand : node.operands.all()) {
    for (const std::shared_ptr<Watcher>& watcher : watchers_of(*operand)) {
      refuse_ended_trace(*watcher);
      if (watcher->is_open() && std::ranges::count(all, watcher) == 0) all.push_back(watcher);
    }
  }
  std::erase_if(all, [&](const auto& watcher) { return !watcher->follow(node); });
  if (all.empty()) return;
  for (const Node* operand : node.operands.all()) {
    if (std::ranges::equal(watchers_of(*operand), all)) node.watchers = operand->watchers;
  }
  if (!node.watchers) node.watchers = std::make_shared<const Watchers>(std::move(all));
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
      "compile: a value, or a length that depends on data, was needed while the function was "
      "traced. Return the array and read it after the call; write where(condition, a, b) for a "
      "branch or a mask; and give nonzero, repeat and bincount a length");
}

}  // namespace weft::transforms
