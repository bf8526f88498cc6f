// The primitives that rearrange an array by a formula for the index, or write through one.
#include <algorithm>
#include <array>
#include <utility>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/eval/elements.hpp"
#include "engine/eval/loops.hpp"
#include "engine/primitives/definition.hpp"
#include "ir/kernel/points.hpp"

namespace weft {
namespace {

using namespace rules;

/// A view's axes and starts, for an operand that has a batch's axis before its own.
struct BatchedView {
  BatchedView(const ir::Node& view, std::int64_t size) : axes{{size, 0, 1}}, starts{0} {
    for (int axis = 0; axis < view.rank(); ++axis) {
      const int source = view.view_source(axis);
      axes.push_back(
          {view.shape[axis], source == ir::none ? ir::none : source + 1, view.view_step(axis)});
    }
    starts.insert(starts.end(), view.attributes.begin() + 2 * std::ssize(view.shape),
                  view.attributes.end());
  }

  std::vector<primitive::ViewAxis> axes;
  std::vector<std::int64_t> starts;
};

/// The elements of `x` that the view shows, if they are a box and keep their axes.
std::optional<Box> box_of(const ir::Node& view, const Array& x) {
  if (view.rank() != x.ndim()) return {};
  Box box;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && (view.view_source(axis) != axis || view.view_step(axis) != 1))
      return {};
    box.emplace_back(view.view_start(axis), view.view_start(axis) + view.shape[axis]);
  }
  return box;
}

/// In a loop, the cotangents of a stencil's terms are padded and summed in one kernel, where a
/// scatter for each would take a pass. Steps that are not staged would all fuse, and be slower.
bool is_worth_padding(const ir::Node& view, const Array& x) {
  return staging != nullptr && 4 * view.size() >= 3 * x.size();
}

/// `part` in this box of an array like `x`, and 0 around it.
Array padded_like(const Array& x, const Box& box, const Array& part) {
  std::vector<primitive::ViewAxis> axes;
  std::vector<std::int64_t> starts;
  for (const auto& [begin, end] : box) {
    axes.push_back({end - begin, static_cast<int>(starts.size()), 1});
    starts.push_back(begin);
  }
  return primitive::update(constant(0, part.dtype(), shape_of(x)), axes, starts, part);
}

/// For each axis of the view's operand, the positions that it reads.
Arrays positions_of(const ir::Node& view, const std::vector<std::vector<int>>& readers) {
  Arrays positions;
  for (int source = 0; source < std::ssize(readers); ++source) {
    std::optional<Array> position;
    for (const int axis : readers[source]) {
      const Array steps =
          primitive::iota(view.shape[axis], position ? 0 : view.view_start(source).guess(),
                          view.view_step(axis), view.rank() - 1 - axis);
      position = position ? *position + steps : steps;
    }
    positions.push_back(position ? *position : constant(view.view_start(source).guess(), int64));
  }
  return positions;
}

struct StridedView final : ir::Rules, Moves {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    const ir::Node& x = graph[node.operands[0]];
    if (node.attributes.size() != 2 * node.shape.size() + x.shape.size()) return "lacks attributes";
    for (int source = 0; source < x.rank(); ++source) {
      Dim low = node.view_start(source), high = low;
      for (int axis = 0; axis < node.rank(); ++axis) {
        if (node.view_source(axis) != source) continue;
        const Dim span = node.view_step(axis) * (node.shape[axis] - 1);
        (span < 0 ? low : high) += span;
      }
      if (low < 0 || high >= x.shape[source]) return "reaches outside its operand";
    }
    return nullptr;
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    Point source;
    for (int axis = 0; axis < to.graph[node.operands[0]].rank(); ++axis)
      source.push_back(node.view_start(axis));
    for (int axis = 0; axis < node.rank(); ++axis) {
      const int from = node.view_source(axis);
      if (from != ir::none) source[from] = source[from] + point[axis] * node.view_step(axis);
    }
    return to.at(node.operands[0], source);
  }

  // A view of each element of `x` once is undone by another view. Any other is added where it came
  // from. Several axes may walk one of `x`, as those of a sliding window do.
  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const ir::Node& form = operation.form;
    const Array& x = operation.operands[0];
    std::vector<std::vector<int>> readers(x.ndim());
    AxisSet repeating = 0;
    for (int axis = 0; axis < form.rank(); ++axis) {
      if (form.view_source(axis) != ir::none) {
        readers[form.view_source(axis)].push_back(axis);
      } else if (form.shape[axis] > 1) {
        repeating |= only(axis);
      }
    }
    const Differential once = g.summed(repeating);
    const auto undo = [&](const Array& part) {
      View inverse(part);
      for (int source = 0; source < x.ndim(); ++source) {
        if (readers[source].empty()) inverse.repeat(1);
        for (const int axis : readers[source])
          inverse.keep(axis, {form.view_start(source), form.shape[axis], form.view_step(axis)});
      }
      return inverse.build();
    };
    const auto is_shared = [](const std::vector<int>& axes) { return axes.size() > 1; };
    if (once.amounts.size() == x.size() && std::ranges::none_of(readers, is_shared))
      return sums.add(x, once.moved(undo));

    const std::optional<Box> box = box_of(form, x);
    if (box && is_worth_padding(form, x)) {
      const auto pad = [&](const Array& part) { return padded_like(x, *box, part); };
      sums.add(x, Differential{g.amounts, g.mask()}.moved(pad));
    } else {
      sums.add_at(x, positions_of(form, readers), once);
    }
    if (box && !g.selected) sums.cover(x, *box, true);
  }

  Results batch(const Batch& batch) const override {
    const auto [axes, starts] = BatchedView(batch.form, batch.size);
    return primitive::view(batch.whole(0), axes, starts);
  }
};

struct Update final : ir::NoFormula, OneResult {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    const ir::Node region = region_of(node), &values = graph[node.operands[1]];
    if (values.dtype != node.dtype) return "mixes dtypes";
    if (!ir::broadcasts(values.shape, region.shape)) return "does not broadcast";
    return StridedView().verify(graph, region);
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::linear; }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const ir::Node& form = operation.form;
    const Differential t = or_none(tangents[0], operation.operands[0]);
    const Differential u = or_none(tangents[1], operation.operands[1]);
    Differential result{updated(form, t.amounts, u.amounts)};
    if (t.selected || u.selected) result.selected = updated(form, t.mask(), u.mask());
    return result;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array &target = operation.operands[0], &values = operation.operands[1];
    ir::Node region = region_of(operation.form);
    const std::optional<Box> box = box_of(region, target);
    const auto outside = [&](const Array& part) {
      const Array zero = constant(0, part.dtype());
      if (!box || !is_worth_padding(region, target)) return updated(operation.form, part, zero);
      return where(padded_like(target, *box, constant(true, bool_)), zero, part);
    };
    const auto inside = [&](const Array& part) {
      region.dtype = part.dtype();
      return primitive::like(region, {&part, 1});
    };
    if (sums.wants(target)) sums.add(target, Differential{g.amounts, g.mask()}.moved(outside));
    if (sums.wants(target) && box && !g.selected) sums.cover(target, *box, false);
    if (sums.wants(values)) sums.add(values, g.moved(inside));
  }

  static Array updated(ir::Node form, const Array& target, const Array& values) {
    form.dtype = target.dtype();
    return primitive::like(form, std::array{target, values});
  }

  Results batch(const Batch& batch) const override {
    const ir::Node region = region_of(batch.form);
    const auto [axes, starts] = BatchedView(region, batch.size);
    const Array target = batch.whole(0);
    Array values = batch.aligned(1, region.rank());
    if (batch.updates_state)
      values = where(padded_to_rank(*batch.active, region.rank()), values,
                     primitive::view(target, axes, starts));
    return primitive::update(target, axes, starts, values);
  }
};

struct Cycle final : ir::Rules, Moves {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    Point source = point;
    ir::Index& index = source[node.axis()];
    index = to.build.remainder(index + node.attributes[1],
                               to.graph[node.operands[0]].shape[node.axis()]);
    return to.at(node.operands[0], source);
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const ir::Node& form = operation.form;
    const Array& x = operation.operands[0];
    const int axis = form.axis();
    const std::int64_t start = form.attributes[1], period = x.shape(axis),
                       extent = form.shape[axis];
    if (extent == period)
      return sums.add(x, g.moved([&](const Array& part) { return roll(part, start, axis); }));
    const Array line = with_trailing(primitive::cycle(primitive::iota(period), 0, start, extent),
                                     form.rank() - 1 - axis);
    sums.add_at(x, positions_along(shape_of(g.amounts), axis, line), g);
  }

  Results batch(const Batch& batch) const override {
    const ir::Node& form = batch.form;
    return primitive::cycle(batch.whole(0), form.axis() + 1, form.attributes[1],
                            form.shape[form.axis()]);
  }
};

struct Reshape final : ir::Rules, Moves {
  Fault verify(const ir::Graph& graph, const ir::Node& node) const override {
    return graph[node.operands[0]].size() == node.size() ? nullptr : "changes size";
  }

  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ir::NodeId x = node.operands[0];
    return to.at(x, reshaped(to.build, point, node.shape, to.graph[x].shape));
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const Array& x = operation.operands[0];
    sums.add(x, g.moved([&](const Array& part) { return reshape(part, shape_of(x)); }));
  }

  Results batch(const Batch& batch) const override {
    return primitive::like(batch.widened(), std::array{batch.whole(0)});
  }
};

inline void describe(std::span<const primitive::ViewAxis> axes,
                     std::span<const std::int64_t> starts, detail::Attributes& attributes) {
  std::int64_t* next = attributes.extend(2 * axes.size() + starts.size());
  for (const primitive::ViewAxis& axis : axes) {
    const bool moves = axis.source >= 0 && axis.extent > 1 && axis.step != 0;
    *next++ = moves ? axis.source : -1;
    *next++ = moves ? axis.step : 0;
  }
  for (const std::int64_t start : starts) *next++ = start;
}

std::int64_t offset_of(std::span<const std::int64_t> point, const Shape& shape) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis)
    offset = offset * shape.data()[axis] + point[axis];
  return offset;
}

}  // namespace

const primitive::Definition primitive::view_rules = define<StridedView>();
const primitive::Definition primitive::update_rules = define<Update>();
const primitive::Definition primitive::cycle_rules = define<Cycle>();
const primitive::Definition primitive::reshape_rules = define<Reshape>();

Array primitive::element(const Array& x, std::span<const std::int64_t> position) {
  Node& node = Handle::node(x);
  engine::end_step();
  engine::store_at_once(node);
  if (!engine::is_at_hand(node)) return view(x, {}, position);
  engine::record_as_run(ir::Op::cast, node.dtype, node.dtype);
  return engine::single_number(engine::bits_at(node, offset_of(position, node.shape)), node.dtype,
                               runtime::on_host);
}

Array primitive::view(const Array& x, std::span<const ViewAxis> axes,
                      std::span<const std::int64_t> starts) {
  Shape shape;
  for (const ViewAxis& axis : axes) shape.push_back(axis.extent);
  Form form{Primitive::view, Handle::node(x).dtype, shape};
  describe(axes, starts, form.attributes);
  return make(std::move(form), {&x});
}

Array primitive::update(const Array& target, std::span<const ViewAxis> axes,
                        std::span<const std::int64_t> starts, const Array& values) {
  Form form{Primitive::update, target.dtype(), shape_of(target)};
  describe(axes, starts, form.attributes);
  for (const ViewAxis& axis : axes) form.attributes.push_back(axis.extent);
  Array x = make(std::move(form), {&target, &values});
  if (Node& node = Handle::node(x); axes.empty() && engine::is_at_hand(Handle::node(target)) &&
                                    engine::known_bits(Handle::node(values))) {
    engine::record_as_run(ir::Op::cast, node.dtype, node.dtype);
    node.is_single_store = true;
    node.bits = offset_of(starts, node.shape);
  }
  return x;
}

Array primitive::cycle(const Array& x, int axis, std::int64_t start, std::int64_t extent) {
  return make({Primitive::cycle, x.dtype(), with_extent(shape_of(x), axis, extent), {axis, start}},
              {&x});
}

Array primitive::alias(const Array& x) {
  return make({Primitive::reshape, x.dtype(), shape_of(x)}, {&x});
}

Array primitive::same(const Array& x) {
  const Node& node = Handle::node(x);
  return node.weak || node.weakly_typed || node.loan ? alias(x) : x;
}

Array primitive::stop_gradient(const Array& x) {
  return make({Primitive::reshape, x.dtype(), shape_of(x), {1}}, {&x});
}

bool primitive::stops_gradients(const Node& node) {
  return node.kind == Primitive::reshape && !node.attributes.empty();
}

}  // namespace weft
