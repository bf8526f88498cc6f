// Every node is made here.
#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "engine/eval/early.hpp"
#include "engine/eval/loops.hpp"
#include "engine/graph/loans.hpp"
#include "engine/primitives/definition.hpp"

namespace weft::primitive {
namespace {

using detail::Handle;
using detail::Node;
using engine::shape_of;
using ir::Primitive;

// As in NumPy, an extent of 0 does not excuse the others.
inline std::int64_t checked_size(const Shape& shape) {
  std::int64_t size = 1;
  bool is_empty = false;
  for (const std::int64_t extent : shape) {
    is_empty = is_empty || extent == 0;
    if (extent < 0 || __builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size) ||
        size > detail::max_elements) {
      throw ShapeError(
          fmt::format("an array cannot have the shape {}: extents are not negative, "
                      "and make at most 2^48 elements",
                      detail::to_string(shape)));
    }
  }
  return is_empty ? 0 : size;
}

Array evaluated_array(std::shared_ptr<runtime::Buffer> buffer, const Shape& shape, DType dtype,
                      engine::Failure failure, int place) {
  Array x = Handle::adopt(new Node(Primitive::input, dtype, shape, checked_size(shape)));
  Handle::node(x).place = static_cast<std::int8_t>(place);
  detail::materialise(Handle::node(x), std::move(buffer), std::move(failure));
  return x;
}

/// No transform hears of it yet. `reference(k)` gives a counted reference to an operand.
template <class OperandAt, class Reference>
Array new_node(Form& form, std::size_t count, OperandAt operand_at, Reference reference) {
  const std::int64_t size = checked_size(form.shape);
  int place = engine::anywhere;
  for (std::size_t k = 0; k < count; ++k)
    place = engine::shared(place, Handle::node(operand_at(k)).place);
  if (size == 0)
    return evaluated_array(Handle::empty_node().buffer, form.shape, form.dtype, nullptr, place);
  Array x = Handle::adopt(new Node(form.kind, form.dtype, form.shape, size));
  Node& node = Handle::node(x);
  node.place = static_cast<std::int8_t>(place);
  node.op = form.op;
  node.combine = form.combine;
  node.attributes = std::move(form.attributes);
  if (count == 0) {
    node.footprint.store(ir::formula_footprint(size), std::memory_order_relaxed);
    return x;
  }
  node.operands.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    const Node& given = Handle::node(operand_at(k));
    Node* const operand = given.loan ? Handle::take(engine::reading_of(given)) : reference(k);
    node.operands.push_back(operand);
    if (!operand->evaluated.load(std::memory_order_acquire)) node.locks |= operand->locks;
  }
  return x;
}

Array new_node(Form&& form, std::initializer_list<const Array*> first,
               std::span<const Array> more) {
  const auto operand_at = [&](std::size_t k) -> const Array& {
    return k < first.size() ? *first.begin()[k] : more[k - first.size()];
  };
  return new_node(form, first.size() + more.size(), operand_at,
                  [&](std::size_t k) { return Handle::retain(Handle::node(operand_at(k))); });
}

void announce(Node& node, std::span<Node* const> results) {
  const auto is_watched = [](const Node* operand) { return operand->watchers != nullptr; };
  if (std::ranges::any_of(node.operands, is_watched)) transforms::announce(node, results);
}

Array finished(Array x) {
  Node& node = Handle::node(x);
  if (node.operands.empty()) return x;
  engine::follow_loops(node);
  engine::account_for_operands(node);
  announce(node, std::array{&node});
  return x;
}

}  // namespace

Array make(Form&& form, std::initializer_list<const Array*> operands, std::span<const Array> more) {
  return finished(new_node(std::move(form), operands, more));
}

Array make(Form&& form, Array&& a, Array&& b) {
  const auto operand_at = [&](std::size_t k) -> Array& { return k == 0 ? a : b; };
  return finished(new_node(form, 2, operand_at,
                           [&](std::size_t k) { return Handle::take(std::move(operand_at(k))); }));
}

Array like(const ir::Node& form, std::span<const Array> operands) {
  if (form.kind == Primitive::transfer)
    return operands[0].to(detail::Access::device(static_cast<int>(form.attributes[1])));
  return make({form.kind, form.dtype, ir::pinned(form.shape), ir::pinned(form.attributes), form.op,
               form.combine},
              {}, operands);
}

// The node itself is only a token, which puts its results after it.
Arrays results_like(const ir::Node& form, std::span<const Array> operands,
                    std::shared_ptr<const transforms::Body> body) {
  if (form.slots() == 0) return {like(form, operands)};
  Arrays all(operands.begin(), operands.end()), results;
  const std::span slots = std::span(all).last(form.slots());
  for (Array& slot : slots) {
    if (form.kind == Primitive::call)
      slot = make({Primitive::empty, slot.dtype(), shape_of(slot)}, {});
  }
  const Array token = new_node({form.kind, int64, Shape{1}, ir::pinned(form.attributes)}, {}, all);
  Node& node = Handle::node(token);
  node.body = std::move(body);
  engine::account_for_operands(node);
  std::vector<Node*> nodes;
  for (const Array& slot : slots) {
    results.push_back(
        new_node({Primitive::result, slot.dtype(), shape_of(slot), {std::ssize(nodes)}},
                 {&token, &slot}, {}));
    engine::inherit_estimates(*nodes.emplace_back(&Handle::node(results.back())), node);
  }
  announce(node, nodes);
  return results;
}

Arrays call(const Definition& routine, Arrays inputs, const std::vector<ir::Call::Type>& results,
            const std::vector<std::int64_t>& parameters) {
  const auto row = std::ranges::find(routines(), &routine);
  if (row == routines().end()) throw InternalError("a routine has no row in the table");
  ir::Node form{
      Primitive::call, results[0].dtype, {results[0].shape.begin(), results[0].shape.end()}};
  form.attributes = {results.size() > 1 ? std::ssize(results) : 0, row - routines().begin()};
  form.attributes.insert(form.attributes.end(), parameters.begin(), parameters.end());
  for (const auto& [dtype, shape] : std::span(results).first(form.slots()))
    inputs.push_back(number(0, dtype, shape));
  return results_like(form, inputs);
}

Array input(std::shared_ptr<runtime::Buffer> buffer, const Shape& shape, DType dtype) {
  const int place = buffer->device();
  return evaluated_array(std::move(buffer), shape, dtype, nullptr, place);
}

Array placed(Array x, int place) {
  if (engine::shared(Handle::node(x).place, place) == Handle::node(x).place) return x;
  // Nothing else can see a node that has one reference, but for the one behind every new Array.
  if (x.size() == 0 || Handle::node(x).references.load() > 1) x = alias(x);
  Handle::node(x).place = static_cast<std::int8_t>(place);
  return x;
}

Array reshape(const Array& x, const Shape& shape) {
  const Node& node = Handle::node(x);
  if (node.shape == shape) return same(x);
  if (node.is_single_number && node.place == runtime::on_host && !node.watchers)
    return host_number(node.bits, node.dtype, shape);
  if (node.evaluated.load(std::memory_order_acquire) && !node.buffer->borrowed() &&
      !node.watchers) {
    return evaluated_array(node.buffer, shape, node.dtype, node.failure, node.place);
  }
  return make({Primitive::reshape, node.dtype, shape}, {&x});
}

}  // namespace weft::primitive
