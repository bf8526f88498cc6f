// Every node is made here.
#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "engine/eval/early.hpp"
#include "engine/eval/loops.hpp"
#include "engine/graph/choices.hpp"
#include "engine/graph/loans.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/primitives/definition.hpp"

namespace weft::primitive {
namespace {

using detail::Handle;
using detail::Node;
using engine::shape_of;
using ir::Primitive;

[[noreturn, gnu::noinline]] void raise_bad_shape(const Shape& shape) {
  throw engine::TooLarge(fmt::format(
      "an array cannot have the shape {}: extents are not negative, and make at most 2^48 elements",
      detail::to_string(shape)));
}

// As in NumPy, an extent of 0 does not excuse the others.
std::int64_t checked_size(const Shape& shape) {
  std::uint64_t size = 1, kept = ~std::uint64_t{0};
  for (const std::uint64_t extent : shape) {
    if (extent == 0) {
      kept = 0;
    } else if (__builtin_mul_overflow(size, extent, &size) || size > detail::max_elements) {
      raise_bad_shape(shape);
    }
  }
  return static_cast<std::int64_t>(size & kept);
}

[[gnu::noinline]] Array evaluated_array(std::shared_ptr<runtime::Buffer> buffer, const Shape& shape,
                                        DType dtype, engine::Failure failure, int place) {
  Array x = Handle::adopt(new Node(Primitive::input, dtype, shape, checked_size(shape)));
  Handle::node(x).place = static_cast<std::int8_t>(place);
  detail::materialise(Handle::node(x), std::move(buffer), std::move(failure));
  return x;
}

[[gnu::noinline]] Array empty_array(const Form& form, int place) {
  return evaluated_array(Handle::empty_node().buffer, form.shape, form.dtype, nullptr, place);
}

[[gnu::noinline]] Node* reading_of_loan(const Node& node) {
  return Handle::take(engine::reading_of(node));
}

/// No transform hears of it yet. `each_operand` visits them, and one that is not const is given up.
Array new_node(const Form& form, auto each_operand) {
  const std::int64_t size = checked_size(form.shape);
  int place = engine::anywhere;
  each_operand([&](const Array& x) { place = engine::shared(place, Handle::node(x).place); });
  if (size == 0) {
    each_operand([&](const Array& x) {
      if (ops::is_ragged(x)) ops::require_no_lost_length(form.shape);
    });
    return empty_array(form, place);
  }
  Node& node = *new Node(form.kind, form.dtype, form.shape, size);
  Array x = Handle::adopt(&node);
  node.place = static_cast<std::int8_t>(place);
  node.op = form.op;
  node.combine = form.combine;
  node.attributes.append(form.attributes);
  node.footprint.store(ir::formula_footprint(size), std::memory_order_relaxed);
  each_operand([&](auto& operand) {
    node.operands.reserve(node.operands.size() + 1);
    Node* given = &Handle::node(operand);
    if (given->loan) {
      given = reading_of_loan(*given);
    } else if constexpr (std::is_const_v<std::remove_reference_t<decltype(operand)>>) {
      Handle::retain(*given);
    } else {
      Handle::take(std::move(operand));
    }
    node.operands.push_back(given);
    if (!given->evaluated.load(std::memory_order_acquire)) node.locks |= given->locks;
  });
  return x;
}

Array new_node(const Form& form, std::initializer_list<const Array*> first,
               std::span<const Array> more) {
  return new_node(form, [&](auto visit) {
    for (const Array* x : first) visit(*x);
    for (const Array& x : more) visit(x);
  });
}

bool has_watched_operand(const Node& node) {
  bool is_watched = false;
  for (const Node* operand : node.operands) is_watched = is_watched || operand->watchers;
  return is_watched;
}

[[gnu::noinline]] Array announced(Array x) {
  Node& node = Handle::node(x);
  if (std::ranges::any_of(node.operands, [](const Node* y) { return y->ragged != nullptr; }))
    return ops::with_lengths_kept(node);
  transforms::announce(node, std::array{&node});
  return x;
}

Array finished(Array x) {
  Node& node = Handle::node(x);
  if (node.operands.empty()) return x;
  engine::follow_loops(node);
  engine::account_for_operands(node);
  return has_watched_operand(node) ? announced(std::move(x)) : std::move(x);
}

}  // namespace

// Small arrays spend most of their time in these two.

[[gnu::flatten]] Array make(Form&& form, std::initializer_list<const Array*> operands,
                            std::span<const Array> more) {
  return finished(new_node(form, operands, more));
}

[[gnu::flatten]] Array make(Form&& form, Array&& a, Array&& b) {
  return finished(new_node(form, [&](auto visit) { visit(a), visit(b); }));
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
    if (ir::needs_memory(form.kind)) slot = unset(shape_of(slot), slot.dtype());
  }
  for (const Array& x : all) ops::require_fixed(ir::name_of(form.kind).data(), x);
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
  if (has_watched_operand(node)) transforms::announce(node, nodes);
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

Array unset(const Shape& shape, DType dtype) { return make({Primitive::empty, dtype, shape}, {}); }

Array placed(Array x, int place) {
  if (engine::shared(Handle::node(x).place, place) == Handle::node(x).place) return x;
  // Nothing else can see a node that has one reference, but for the one behind every new Array.
  if (Handle::node(x).ragged) return ops::ragged_like(x, placed(ops::padded(x), place));
  if (x.size() == 0 || Handle::node(x).references.load() > 1) x = alias(x);
  Handle::node(x).place = static_cast<std::int8_t>(place);
  return x;
}

Array reshape(const Array& x, const Shape& shape) {
  const Node& node = Handle::node(x);
  if (node.shape == shape) return same(x);
  if (node.is_single_number && node.place == runtime::on_host && !node.watchers)
    return placed(number(node.bits, node.dtype, shape), node.place);
  if (node.evaluated.load(std::memory_order_acquire) && !node.buffer->borrowed() &&
      !node.watchers) {
    return evaluated_array(node.buffer, shape, node.dtype, node.failure, node.place);
  }
  return make({Primitive::reshape, node.dtype, shape}, {&x});
}

}  // namespace weft::primitive
