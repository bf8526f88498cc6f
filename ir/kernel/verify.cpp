#include "ir/kernel/verify.hpp"

#include <algorithm>
#include <string>

#include <weft/error.hpp>

#include "ir/kernel/print.hpp"

namespace weft::ir {
namespace {

/// What is wrong, or null.
using Fault = const char*;

Fault check_types(Op op, DType result, const std::vector<DType>& operands) {
  if (std::ssize(operands) != info(op).operands) return "has the wrong number of operands";
  const DType last = operands.back();
  if (!contains(info(op).domain, last)) return "has a dtype outside its op's domain";
  if (op == Op::cast) return nullptr;
  if (op == Op::bitcast) return itemsize(last) == itemsize(result) ? nullptr : "changes width";
  if (op == Op::select && operands[0] != bool_) return "has a condition that is not bool";
  if (operands.size() > 1 && operands[operands.size() - 2] != last) return "mixes dtypes";
  return result == (info(op).predicate ? bool_ : last) ? nullptr : "has the wrong dtype";
}

bool broadcasts(const Extents& from, const Extents& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t a, std::int64_t b) { return a == b || a == 1; });
}

Fault check_view(const Node& node, const Node& x) {
  if (node.attributes.size() != 2 * node.shape.size() + x.shape.size()) return "lacks attributes";
  for (int source = 0; source < x.rank(); ++source) {
    std::int64_t low = node.view_start(source), high = low;
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (node.view_source(axis) != source) continue;
      const std::int64_t span = node.view_step(axis) * (node.shape[axis] - 1);
      (span < 0 ? low : high) += span;
    }
    if (low < 0 || high >= x.shape[source]) return "reaches outside its operand";
  }
  return nullptr;
}

Fault check_positions(const Graph& graph, std::span<const NodeId> positions,
                      const Extents& domain) {
  for (const NodeId id : positions) {
    if (graph[id].dtype != int64) return "has positions that are not int64";
    if (!broadcasts(graph[id].shape, domain)) return "has positions that do not broadcast";
  }
  return nullptr;
}

Fault check_node(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (std::ranges::any_of(node.shape, [](std::int64_t n) { return n < 1; })) return "is empty";
  std::vector<DType> dtypes;
  for (const NodeId operand : node.operands) {
    if (operand < 0 || operand >= id) return "comes before an operand";
    dtypes.push_back(graph[operand].dtype);
  }
  if (node.operands.empty()) return nullptr;
  const Node& x = graph[node.operands[0]];
  switch (node.kind) {
    case Primitive::elementwise:
      for (const NodeId operand : node.operands) {
        if (!broadcasts(graph[operand].shape, node.shape)) return "does not broadcast";
      }
      return check_types(node.op, node.dtype, dtypes);
    case Primitive::view: return check_view(node, x);
    case Primitive::reshape: return x.size() == node.size() ? nullptr : "changes size";
    case Primitive::check: return is_integer(x.dtype) ? nullptr : "checks what is not an integer";
    case Primitive::gather:
      if (std::ssize(node.operands) != 1 + x.rank()) return "lacks a position for each axis";
      return check_positions(graph, std::span(node.operands).subspan(1), node.shape);
    case Primitive::scatter:
      if (std::ssize(node.operands) < 2 + x.rank()) return "lacks a position for each axis";
      if (dtypes[1] != x.dtype) return "mixes dtypes";
      if (!broadcasts(graph[node.operands[1]].shape, node.attributes)) return "does not broadcast";
      return check_positions(graph, node.scatter_positions(), node.attributes);
    case Primitive::search:
      if (dtypes[1] != x.dtype) return "mixes dtypes";
      [[fallthrough]];
    case Primitive::reduce:
    case Primitive::scan: return is_half(x.dtype) ? "works in a 16-bit float" : nullptr;
    default: return nullptr;
  }
}

bool within(int slot, std::size_t count) { return slot >= 0 && slot < static_cast<int>(count); }

Fault check_value(const Kernel& kernel, ValueId id) {
  const Value& value = kernel[id];
  for (const ValueId input : value.inputs()) {
    if (!within(input, id)) return "comes before an operand";
  }
  if (value.guard != none && kernel[value.guard].dtype != bool_)
    return "has a guard that is not bool";
  if ((value.axes & ~kernel.path(deepest(value.axes))) != 0) return "depends on unrelated axes";
  for (const Size size : value.sizes) {
    if (!size.bound() && !within(size.argument, kernel.sizes)) return "names an unknown size";
  }
  std::vector<DType> dtypes;
  for (const ValueId operand : value.operands) dtypes.push_back(kernel[operand].dtype);
  switch (value.code) {
    case Code::number: return within(value.slot, kernel.numbers) ? nullptr : "is unknown";
    case Code::check: return within(value.slot, kernel.checks) ? nullptr : "is unknown";
    case Code::elementwise:
      if (is_half(dtypes.back()) && !takes_halves(value.op)) return "works in a 16-bit float";
      return check_types(value.op, value.dtype, dtypes);
    case Code::choose: return check_types(Op::select, value.dtype, dtypes);
    case Code::load:
      if (!within(value.slot, kernel.buffers.size())) return "reads an unknown buffer";
      return kernel.buffers[value.slot] == value.dtype && dtypes[0] == int64
                 ? nullptr
                 : "has the wrong dtype";
    case Code::scan:
      if (value.slot != kernel.scan_axis()) return "is a scan along a second axis";
      if (value.slot < kernel.grid - 1) return "is a scan along an outer axis of the grid";
      [[fallthrough]];
    case Code::reduce:
      if (value.split && reads_outer_reduction(kernel, id))
        return "repeats a reduction in each chunk";
      return within(value.slot, kernel.axes.size()) ? nullptr : "has no axis";
    default: return nullptr;
  }
}

Fault check_effect(const Kernel& kernel, const Effect& effect) {
  if (effect.action != kernel.action()) return "is of a second kind";
  if (!within(effect.buffer, kernel.buffers.size())) return "writes an unknown buffer";
  for (const ValueId input : effect.inputs()) {
    if (!within(input, kernel.values.size())) return "uses an unknown value";
    if (deepest(kernel[input].axes) >= kernel.grid) return "depends on an axis outside the grid";
  }
  const DType dtype = effect.action == Action::pack ? bool_ : kernel.buffers[effect.buffer];
  return kernel[effect.value].dtype == dtype ? nullptr : "has the wrong dtype";
}

template <class Ir>
void raise_if(Fault fault, const char* what, std::ptrdiff_t which, const Ir& ir) {
  if (fault == nullptr) return;
  throw InternalError(std::string(what) + std::to_string(which) + " " + fault + ", in\n" +
                      print(ir));
}

}  // namespace

void verify(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) raise_if(check_node(graph, id), "node n", id, graph);
}

void verify(const Kernel& kernel) {
  for (ValueId id = 0; id < kernel.size(); ++id) {
    raise_if(check_value(kernel, id), "value %", id, kernel);
  }
  for (std::ptrdiff_t k = 0; k < std::ssize(kernel.effects); ++k) {
    raise_if(check_effect(kernel, kernel.effects[k]), "effect ", k, kernel);
  }
}

}  // namespace weft::ir
