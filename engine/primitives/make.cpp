#include "engine/graph/primitives.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "engine/eval/early.hpp"
#include "engine/eval/evaluate.hpp"
#include "engine/graph/handle.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/node.hpp"
#include "engine/graph/watcher.hpp"

namespace weft::primitive {
namespace {

using detail::Handle;
using detail::Node;
using engine::with_extent;
using ir::Primitive;

const Shape& shape_of(const Array& x) { return Handle::node(x).shape; }

// As in NumPy, an extent of 0 does not excuse the others.
std::int64_t checked_size(const Shape& shape) {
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

/// What a primitive is, apart from its operands.
struct Recipe {
  Primitive kind;
  DType dtype;
  const Shape& shape;
  std::vector<std::int64_t> attributes{};
  Op op = Op::cast;
  Combine combine = Combine::add;
};

Node* reference_from(const Array* operand) { return Handle::retain(Handle::node(*operand)); }
Node* reference_from(Array* operand) { return Handle::take(std::move(*operand)); }

/// Every node but an input is made here. Operands that are not const may be emptied.
template <class Given>
Array make_from(Recipe& recipe, std::span<Given* const> operands) {
  const std::int64_t size = checked_size(recipe.shape);
  int place = engine::anywhere;
  for (const Array* operand : operands) place = engine::shared(place, Handle::node(*operand).place);
  if (size == 0)
    return evaluated_array(Handle::empty_node().buffer, recipe.shape, recipe.dtype, nullptr, place);
  Array x = Handle::adopt(new Node(recipe.kind, recipe.dtype, recipe.shape, size));
  Node& node = Handle::node(x);
  node.place = static_cast<std::int8_t>(place);
  node.op = recipe.op;
  node.combine = recipe.combine;
  node.attributes = std::move(recipe.attributes);
  if (operands.empty()) {
    node.footprint.store(ir::formula_footprint(size), std::memory_order_relaxed);
    return x;
  }
  node.operands = detail::Operands(operands.size());
  std::ranges::transform(operands, node.operands.all().begin(), [](Given* operand) {
    const Node& given = Handle::node(*operand);
    return given.loan ? Handle::take(engine::reading_of(given)) : reference_from(operand);
  });
  engine::account_for_operands(node);
  const auto is_watched = [](const Node* operand) { return operand->watchers != nullptr; };
  if (std::ranges::any_of(node.operands.all(), is_watched)) transforms::announce(node);
  return x;
}

Array make(Recipe recipe, std::span<const Array* const> operands) {
  return make_from(recipe, operands);
}

Array make(Recipe recipe, std::initializer_list<const Array*> operands) {
  return make_from(recipe, std::span(operands));
}

std::vector<const Array*> listed(std::vector<const Array*> first, std::span<const Array> rest) {
  for (const Array& x : rest) first.push_back(&x);
  return first;
}

}  // namespace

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

Array number(std::uint64_t bits, DType dtype, const Shape& shape) {
  Array x = make({Primitive::number, dtype, shape}, {});
  Handle::node(x).bits = bits;
  return x;
}

Array iota(std::int64_t count, std::int64_t start, std::int64_t step, int trailing) {
  Shape shape{count};
  for (int k = 0; k < trailing; ++k) shape.push_back(1);
  return make({Primitive::iota, int64, shape, {start, count > 1 ? step : 0}}, {});
}

Array elementwise(Op op, DType dtype, const Shape& shape, const Array& a) {
  return make({Primitive::elementwise, dtype, shape, {}, op}, {&a});
}

Array elementwise(Op op, DType dtype, const Shape& shape, Array a, Array b) {
  Recipe recipe{Primitive::elementwise, dtype, shape, {}, op};
  return make_from<Array>(recipe, std::array{&a, &b});
}

Array elementwise(Op op, DType dtype, const Shape& shape, const Array& a, const Array& b,
                  const Array& c) {
  return make({Primitive::elementwise, dtype, shape, {}, op}, {&a, &b, &c});
}

Array view(const Array& x, std::span<const ViewAxis> axes, std::span<const std::int64_t> starts) {
  Shape shape;
  std::vector<std::int64_t> attributes;
  attributes.reserve(2 * axes.size() + starts.size());
  for (const ViewAxis& axis : axes) {
    shape.push_back(axis.extent);
    const bool moves = axis.source >= 0 && axis.extent > 1 && axis.step != 0;
    attributes.push_back(moves ? axis.source : -1);
    attributes.push_back(moves ? axis.step : 0);
  }
  attributes.insert(attributes.end(), starts.begin(), starts.end());
  return make({Primitive::view, x.dtype(), shape, std::move(attributes)}, {&x});
}

Array cycle(const Array& x, int axis, std::int64_t start, std::int64_t extent) {
  return make({Primitive::cycle, x.dtype(), with_extent(shape_of(x), axis, extent), {axis, start}},
              {&x});
}

Array reshape(const Array& x, const Shape& shape) {
  const Node& node = Handle::node(x);
  if (node.shape == shape) return same(x);
  if (node.evaluated.load(std::memory_order_acquire) && !node.buffer->borrowed() &&
      !node.watchers) {
    return evaluated_array(node.buffer, shape, node.dtype, node.failure, node.place);
  }
  return make({Primitive::reshape, node.dtype, shape}, {&x});
}

Array copy(const Array& x) { return make({Primitive::copy, x.dtype(), shape_of(x)}, {&x}); }

Array transfer(const Array& x, int place) {
  std::shared_ptr<runtime::Buffer> buffer;
  if (!transforms::is_traced(Handle::node(x))) buffer = duplicate(*engine::stored(x), place);
  Array moved = make({Primitive::copy, x.dtype(), shape_of(x), {engine::place_of(x)}}, {&x});
  Handle::node(moved).place = static_cast<std::int8_t>(place);
  if (buffer) {
    detail::Operands operands =
        detail::materialise(Handle::node(moved), std::move(buffer), nullptr);
    std::ranges::for_each(operands.all(), detail::release);
  }
  return moved;
}

Array concatenate(std::span<const Array> pieces, int axis) {
  std::vector<const Array*> operands;
  std::int64_t extent = 0;
  for (const Array& piece : pieces) {
    if (piece.shape(axis) > 0) operands.push_back(&piece);
    extent = std::min(extent + piece.shape(axis), 2 * detail::max_elements);
  }
  const Shape shape = with_extent(shape_of(pieces[0]), axis, extent);
  return make({Primitive::concatenate, pieces[0].dtype(), shape, {axis}}, operands);
}

Array check(const Array& indices, std::int64_t wrap, std::int64_t limit, const CheckSite& site) {
  if (limit == 0 && indices.size() > 0) {
    const std::vector<std::int64_t> origin(indices.ndim());
    const Array first = view(indices, {}, origin);
    if (ir::is_signed(first.dtype())) raise_index_error(first.item<std::int64_t>(), site);
    raise_index_error(first.item<std::uint64_t>(), site);
  }
  Array x = make({Primitive::check, int64, shape_of(indices), {wrap, limit}}, {&indices});
  Handle::node(x).site = std::make_unique<CheckSite>(site);
  return x;
}

Array gather(const Array& x, std::span<const Array> positions, const Shape& shape) {
  return make({Primitive::gather, x.dtype(), shape}, listed({&x}, positions));
}

Array scatter(Combine combine, const Array& target, std::span<const Array> positions,
              const Array& values, const Shape& shape, const std::optional<Array>& mask) {
  if (checked_size(shape) == 0) return target;
  std::vector<const Array*> operands = listed({&target, &values}, positions);
  if (mask) operands.push_back(&*mask);
  return make({Primitive::scatter,
               target.dtype(),
               shape_of(target),
               {shape.begin(), shape.end()},
               {},
               combine},
              operands);
}

Array reduce(Combine combine, const Array& x, std::uint32_t axes, bool keep_axes) {
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool joined = (axes >> axis & 1) != 0;
    if (!joined || keep_axes) shape.push_back(joined ? 1 : x.shape(axis));
  }
  const DType dtype = ir::finds_position(combine) ? int64 : x.dtype();
  if (x.size() == 0) {
    const std::uint64_t bits = combine == Combine::add ? 0 : ir::identity_bits(combine, dtype);
    return placed(number(bits, dtype, shape), engine::place_of(x));
  }
  return make({Primitive::reduce, dtype, shape, {axes}, {}, combine}, {&x});
}

Array scan(Combine combine, const Array& x, int axis) {
  return make({Primitive::scan, x.dtype(), shape_of(x), {axis}, {}, combine}, {&x});
}

Array sort(const Array& x) { return make({Primitive::sort, x.dtype(), shape_of(x), {0}}, {&x}); }

Array argsort(const Array& x) { return make({Primitive::sort, int64, shape_of(x), {1}}, {&x}); }

Array search(const Array& table, const Array& needles, bool right) {
  if (table.size() == 0)
    return placed(number(0, int64, shape_of(needles)), engine::place_of(needles));
  return make({Primitive::search, int64, shape_of(needles), {right ? 1 : 0}}, {&table, &needles});
}

Selection pack(const Array& mask) {
  if (mask.size() == 0) return {mask, 0};
  const ir::PackedMask layout{mask.size()};
  Selection selection{make({Primitive::pack, uint8, Shape{layout.bytes()}}, {&mask}), 0};
  selection.count = engine::word_at(selection.packed, layout.count_offset());
  return selection;
}

Array compact(const Array& values, const Selection& selection) {
  return make({Primitive::compact, values.dtype(), Shape{selection.count}},
              {&values, &selection.packed});
}

Array hash(const Array& key, const Array& counters) {
  return make({Primitive::hash, uint64, shape_of(counters)}, {&key, &counters});
}

Array matmul(const Array& a, const Array& b) {
  return make({Primitive::matmul, a.dtype() == float64 ? float64 : float32,
               with_extent(shape_of(a), a.ndim() - 1, b.shape(-1))},
              {&a, &b});
}

Array alias(const Array& x) { return make({Primitive::reshape, x.dtype(), shape_of(x)}, {&x}); }

Array same(const Array& x) {
  const Node& node = Handle::node(x);
  return node.weak || node.loan ? alias(x) : x;
}

Array composite(const Arrays& operands, std::vector<std::int64_t> attributes) {
  const Array& value = operands.front();
  return make({Primitive::composite, value.dtype(), shape_of(value), std::move(attributes)},
              listed({}, operands));
}

Array stop_gradient(const Array& x) {
  return make({Primitive::reshape, x.dtype(), shape_of(x), {1}}, {&x});
}

bool stops_gradients(const Node& node) {
  return node.kind == Primitive::reshape && !node.attributes.empty();
}

Array stand_in(const Array& x) {
  if (x.size() == 0) return alias(x);
  return placed(make({Primitive::input, x.dtype(), shape_of(x)}, {}), engine::place_of(x));
}

Array like(const ir::Node& form, std::span<const Array> operands) {
  return make({form.kind, form.dtype, form.shape, form.attributes, form.op, form.combine},
              listed({}, operands));
}

}  // namespace weft::primitive
