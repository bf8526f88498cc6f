#include "ir/graph/graph.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::ir {

std::string_view name_of(Primitive primitive) {
#define WEFT_ROW(name, storage) #name,
  constexpr std::array names{WEFT_PRIMITIVES(WEFT_ROW)};
#undef WEFT_ROW
  return names[static_cast<std::size_t>(primitive)];
}

std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) result *= extent;
  return result;
}

Dim product(std::span<const Dim> extents) {
  Dim result = 1;
  for (const Dim extent : extents) result *= extent;
  return result;
}

std::vector<std::int64_t> guesses(std::span<const Dim> numbers) {
  std::vector<std::int64_t> result;
  for (const Dim number : numbers) result.push_back(number.guess());
  return result;
}

NodeId Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

int count_checks(const Node& node) {
  if (!node.body) return node.kind == Primitive::check ? 1 : 0;
  int count = 0;
  for (const Node& inner : node.body->graph.nodes) count += count_checks(inner);
  return count;
}

std::vector<bool> needed_by(const Graph& graph, std::span<const NodeId> roots) {
  std::vector<bool> needed(graph.size());
  for (const NodeId root : roots) needed[root] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const NodeId operand : graph[id].operands) needed[operand] = true;
  }
  return needed;
}

Strided row_major(const Extents& shape) {
  Strided result{0, Extents(shape.size(), 1)};
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    result.strides[axis - 1] = result.strides[axis] * shape[axis];
  }
  return result;
}

Strided seen_through(const Node& view, const Strided& operand) {
  Strided result{operand.offset};
  for (std::size_t source = 0; source < operand.strides.size(); ++source) {
    result.offset += view.view_start(source) * operand.strides[source];
  }
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int source = view.view_source(axis);
    result.strides.push_back(source == none ? Dim(0)
                                            : view.view_step(axis) * operand.strides[source]);
  }
  return result;
}

void fix_short_steps(Node& view) {
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    Dim& step = view.attributes[2 * axis + 1];
    if (step >= -2 && step <= 2) step = std::int64_t{step};
  }
}

Node region_of(const Node& update) {
  const Extents& words = update.attributes;
  const auto shape = words.end() - (std::ssize(words) - update.rank()) / 3;
  Node view{
      Primitive::view, update.dtype, {shape, words.end()}, update.operands, {words.begin(), shape}};
  view.operands.resize(std::min<std::size_t>(view.operands.size(), 1));
  return view;
}

bool broadcasts(const Extents& from, const Extents& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](Dim a, Dim b) { return a == b || a == 1; });
}

bool is_view(const Node& node) {
  using enum Primitive;
  return node.kind == view || node.kind == cycle || node.kind == reshape;
}

NodeId same_elements(const Graph& graph, NodeId id) {
  while (graph[id].kind == Primitive::reshape || graph[id].kind == Primitive::copy) {
    id = graph[id].operands[0];
  }
  return id;
}

std::vector<std::int64_t> footprints(const Graph& graph) {
  std::vector<std::int64_t> result(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (needs_memory(node)) {
      result[id] = node.size().guess();
    } else if (node.operands.empty()) {
      result[id] = formula_footprint(node.size().guess());
    }
    for (const NodeId operand : node.operands) result[id] = std::max(result[id], result[operand]);
  }
  return result;
}

}  // namespace weft::ir
