// Pieces side by side. A kernel computes each under a guard on the position.
#include <algorithm>

#include "engine/eval/evaluation.hpp"
#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

struct Concatenate final : ir::Rules, OneResult {
  ValueId lower(Lowering& to, const ir::Node& node, const Point& point) const override {
    const ir::Index& index = point[node.axis()];
    Point inner = point;
    ValueId result = ir::none;
    Dim end = node.shape[node.axis()];
    const ir::Range reach = intersection(index.range, {0, end - 1});
    for (auto piece = node.operands.rbegin(); piece != node.operands.rend(); ++piece) {
      const Dim start = end - to.graph[*piece].shape[node.axis()];
      const ir::Range part = intersection(reach, {start, end - 1});
      if (part.low <= part.high) {
        const ValueId before_end = reach.high < end ? ir::none : to.build.below(index, end);
        ValueId guard = to.build.both(to.region().guard, before_end);
        if (reach.low < start) {
          guard = to.build.both(
              guard, to.build.elementwise(ir::Op::invert, bool_, {to.build.below(index, start)}));
        }
        const double share = to.region().share *
                             static_cast<double>((part.high - part.low + 1).guess()) /
                             static_cast<double>((reach.high - reach.low + 1).guess());
        inner[node.axis()] = index - start;
        const ValueId value = to.at(*piece, inner, {guard, share});
        result = result == ir::none
                     ? value
                     : to.build.add({Code::choose, node.dtype, {before_end, value, result}});
      }
      end = start;
    }
    // An index that reaches no piece is itself under a guard that never holds.
    return result == ir::none ? to.build.constant(node.dtype, 0) : result;
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::linear; }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    Arrays amounts, masks;
    bool is_whole = true;
    for (const Array& piece : operation.operands) {
      const Differential t = or_none(tangents[amounts.size()], piece);
      amounts.push_back(t.amounts);
      masks.push_back(t.mask());
      is_whole = is_whole && !t.selected;
    }
    Differential joined{primitive::concatenate(amounts, operation.form.axis())};
    if (!is_whole) joined.selected = primitive::concatenate(masks, operation.form.axis());
    return joined;
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const int axis = operation.form.axis();
    std::int64_t start = 0;
    for (const Array& piece : operation.operands) {
      const auto cut = [&](const Array& all) {
        return slice_axis(all, axis, {start, piece.shape(axis)});
      };
      if (sums.wants(piece)) sums.add(piece, g.moved(cut));
      start += piece.shape(axis);
    }
  }

  Results batch(const Batch& batch) const override {
    Arrays pieces;
    for (std::size_t k = 0; k < batch.operands.size(); ++k) pieces.push_back(batch.whole(k));
    return primitive::concatenate(pieces, batch.form.axis() + 1);
  }
};

/// A loop's history is very many small arrays, nearly all evaluated. Copying one takes far less
/// time than planning to. Nothing for any other pieces.
std::optional<Array> copied_now(const Arrays& pieces, int axis, const Shape& shape) {
  constexpr std::int64_t least_pieces = 64, most_bytes = 1 << 14;
  const auto is_small = [](const Array& x) {
    const Node& node = Handle::node(x);
    return node.place == runtime::on_host && node.bytes() <= most_bytes && !node.loan &&
           !is_watched(node);
  };
  const auto is_pending = [](const Array& x) {
    return !Handle::node(x).evaluated && !Handle::node(x).is_single_number;
  };
  if (std::ssize(pieces) < least_pieces || !std::ranges::all_of(pieces, is_small) ||
      4 * std::ranges::count_if(pieces, is_pending) > std::ssize(pieces))
    return {};
  std::vector<Node*> nodes;
  for (const Array& x : pieces) nodes.push_back(&Handle::node(x));
  engine::compute(nodes);
  if (std::ranges::any_of(nodes, [](const Node* x) { return x->failure || x->buffer->borrowed(); }))
    return {};

  auto buffer = std::make_shared<runtime::Buffer>(ir::product(shape) * itemsize(pieces[0].dtype()));
  const std::int64_t rows = ir::product(std::span(shape).first(axis));
  std::byte* next = buffer->data();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const Node* x : nodes)
      next = std::copy_n(x->buffer->data() + row * (x->bytes() / rows), x->bytes() / rows, next);
  }
  return primitive::input(std::move(buffer), shape, pieces[0].dtype());
}

}  // namespace

const primitive::Definition primitive::concatenate_rules = define<Concatenate>();

Array primitive::concatenate(std::span<const Array> pieces, int axis) {
  Arrays operands;
  std::int64_t extent = 0;
  for (const Array& piece : pieces) {
    if (piece.shape(axis) > 0) operands.push_back(piece);
    extent = std::min(extent + piece.shape(axis), 2 * detail::max_elements);
  }
  const Shape shape = with_extent(shape_of(pieces[0]), axis, extent);
  if (pieces[0].size() > 0) {
    if (std::optional<Array> copy = copied_now(operands, axis, shape)) return *copy;
  }
  return make({Primitive::concatenate, pieces[0].dtype(), shape, {axis}}, {}, operands);
}

}  // namespace weft
