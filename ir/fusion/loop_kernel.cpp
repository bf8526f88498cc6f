#include "ir/fusion/loop_kernel.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "ir/fusion/rules.hpp"
#include "ir/kernel/points.hpp"

namespace weft::ir {
namespace {

/// For each point: the elements of one array, those that an index may choose among, and all values.
constexpr std::int64_t most_elements = 64, most_choices = 16, most_step_values = 3000;
/// Fewer points fill no vector.
constexpr std::int64_t least_points = 4;
/// Lowering recurses once for each node of a chain, on the caller's stack.
constexpr int most_step_depth = 64;

/// Thrown where the loop turns out not to suit the grid.
struct Unsuited {};

/// Thrown for a value that is to be computed first, from a shallower stack.
struct TooDeep {
  NodeId id;
  Point point;
  Lowering::Region region;
};

/// The array that a chain of scatters starts from.
NodeId base_of(const Graph& graph, NodeId id) {
  while (graph[id].kind == Primitive::scatter || graph[id].kind == Primitive::copy)
    id = graph[id].operands[0];
  return id;
}

/// The scatters that lead from a state to its next value, in order, if nothing else does.
std::vector<NodeId> updates_of(const LoopBody& body, std::size_t k) {
  std::vector<NodeId> scatters;
  if (base_of(body.graph, body.outputs[k]) != body.state(k)) return scatters;
  for (NodeId id = body.outputs[k]; id != body.state(k); id = body.graph[id].operands[0]) {
    if (body.graph[id].kind == Primitive::scatter) scatters.insert(scatters.begin(), id);
  }
  return scatters;
}

/// The extents of the points, and whether they are sought from the start of a shape or its end.
struct Batch {
  Extents extents;
  bool from_end = false, merged = true;

  /// The axes of a shape that have these extents. Empty if it lacks them.
  std::vector<int> axes_in(const Extents& shape) const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] > 1) axes.push_back(axis);
    }
    const auto fits = [&](int axis, Dim extent) { return shape[axis] == extent; };
    const auto run = from_end ? std::ranges::find_end(axes, extents, fits)
                              : std::ranges::search(axes, extents, fits);
    return {run.begin(), run.end()};
  }
};

class LoopLowering final : public Lowering {
 public:
  LoopLowering(const LoopBody& body, const std::vector<bool>& stored, Batch batch)
      : Lowering(body.graph, stored, {}), body_(body), batch_(std::move(batch)) {
    for (std::size_t k = 0; k < body.outputs.size(); ++k) {
      const Node& node = graph[body.state(k)];
      State& state = states_.emplace_back(State{updates_of(body, k)});
      if (node.size() <= most_choices * product(batch_.extents)) state.scatters.clear();
      state.axes =
          batch_.axes_in(state.scatters.empty() ? node.shape : graph[state.scatters[0]].attributes);
    }
  }

  /// Whether the state is the same for all points, which therefore cannot write it.
  bool is_shared(std::size_t k) const { return states_[k].axes.empty() && !batch_.extents.empty(); }

  /// The kernel that leaves the last values of the chosen states in their buffers.
  Lowered run(Dim most_steps, LoopTest test, const std::vector<bool>& chosen) {
    open_axes(most_steps);
    std::vector<Effect> stores;
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      if (chosen[k])
        completely([&] { states_[k].scatters.empty() ? store(k, stores) : record(k); });
    }
    Kernel& kernel = build.kernel;
    if (test != LoopTest::none) kernel.goes_on = any_of_first_state();
    // The next value of one register may read another.
    for (std::size_t done = 0; done < registers_.size(); ++done) completely([&] { carry(done); });
    kernel.effects.insert(kernel.effects.end(), stores.begin(), stores.end());
    keep_in_loop();
    Lowered result = finish();
    if (!result.refused.empty()) throw Unsuited();
    return result;
  }

  bool unrolls(const Fold& fold) const override {
    return fold.length <= (own_.empty() ? most_choices : most_elements);
  }

 private:
  struct State {
    std::vector<NodeId> scatters;  ///< if it stays in memory
    std::vector<int> axes{};  ///< of the grid, in its shape or else its first scatter's updates
    std::map<int, Index> column{};  ///< in memory: the position that a point keeps to, by axis
  };
  struct Register {
    std::size_t state;
    Point point;
    ValueId value;
  };
  struct Update {
    Point position;
    ValueId value, mask;
  };

  void open_axes(Dim most_steps) {
    own_.resize(batch_.extents.size());
    std::vector<int> all(own_.size());
    std::iota(all.begin(), all.end(), 0);
    const std::size_t group = batch_.merged ? all.size() : 1;
    for (auto first = all.begin(); first != all.end();
         first += static_cast<std::ptrdiff_t>(group)) {
      const std::vector<int> axes(first, first + static_cast<std::ptrdiff_t>(group));
      const int axis = build.axis(product(pick(batch_.extents, axes)), build.kernel.grid++ - 1);
      spread(build, build.along(axis), axes, batch_.extents, own_);
    }
    build.kernel.loop_axis = build.axis(most_steps, build.kernel.grid - 1, at(body_.steps, {}));
  }

  /// Runs `work`, which may be run again, with no deep recursion.
  void completely(const auto& work) {
    for (std::vector<TooDeep> waiting;;) {
      depth_ = 0, region_ = {};
      try {
        if (waiting.empty()) return work();
        at(waiting.back().id, waiting.back().point, waiting.back().region);
        waiting.pop_back();
      } catch (TooDeep& deep) {
        waiting.push_back(std::move(deep));
      }
    }
  }

  /// This point's own elements of a shape, in row-major order.
  std::vector<Point> own_points(const Extents& shape) {
    const std::vector<int> axes = batch_.axes_in(shape);
    std::vector<int> others(shape.size());
    std::iota(others.begin(), others.end(), 0);
    std::erase_if(others, [&](int axis) { return std::ranges::count(axes, axis) > 0; });
    const Dim count = product(pick(shape, others));
    if (count > most_elements) throw Unsuited();
    std::vector<Point> points(count, Point(shape.size()));
    for (std::int64_t k = 0; k < count; ++k) {
      for (std::size_t j = 0; j < axes.size(); ++j) points[k][axes[j]] = own_[j];
      spread(build, k, others, shape, points[k]);
    }
    return points;
  }

  std::optional<std::int64_t> gap(const Index& a, const Index& b) const {
    const Index difference = build.expanded(a - b);
    return difference.is_constant() ? std::optional(difference.offset.guess()) : std::nullopt;
  }

  /// Whether the points are the same: `none` if surely, and nothing if surely not.
  std::optional<ValueId> coincide(const Point& a, const Point& b) {
    if (!std::ranges::equal(
            a, b, [&](const Index& x, const Index& y) { return gap(x, y).value_or(0) == 0; }))
      return {};
    ValueId all = none;
    for (std::size_t axis = 0; axis < a.size(); ++axis) {
      if (gap(a[axis], b[axis])) continue;
      all = build.both(all, build.elementwise(Op::equal, bool_,
                                              {build.value_of(a[axis]), build.value_of(b[axis])}));
    }
    return all;
  }

  ValueId choose(ValueId condition, ValueId a, ValueId b) {
    return condition == none || b == none
               ? a
               : build.elementwise(Op::select, build.kernel[a].dtype, {condition, a, b});
  }

  ValueId compute(NodeId id, const Point& point) override {
    if (build.kernel.size() > most_step_values) throw Unsuited();
    if (++depth_ > most_step_depth) throw TooDeep{id, point, region_};
    const ValueId value = compute_in_step(id, point);

    --depth_;
    return value;
  }

  ValueId compute_in_step(NodeId id, const Point& point) {
    const Node& node = graph[id];
    if (id == body_.counter) return build.value_of(build.along(build.kernel.loop_axis));
    if (node.kind == Primitive::reduce &&
        (!unrolls(fold_of(graph, node)) || finds_position(node.combine)))
      throw Unsuited();
    if (node.kind == Primitive::empty) return build.constant(node.dtype, 0);
    if (node.kind == Primitive::scatter) return updated(id, point, updates(id).size());
    for (std::size_t k = 0; k < states_.size(); ++k) {
      if (id == body_.state(k))
        return states_[k].scatters.empty() ? from_registers(k, point) : from_memory(k, point);
    }
    return Lowering::compute(id, point);
  }

  ValueId from_registers(std::size_t k, const Point& point) {
    const std::vector<int>& axes = states_[k].axes;
    for (std::size_t j = 0; j < axes.size(); ++j) {
      if (gap(point[axes[j]], own_[j]) != 0) throw Unsuited();
    }
    // An index that no element has lies under a guard that never holds.
    ValueId value = none;
    int choices = 0;
    for (const Point& own : own_points(graph[body_.state(k)].shape)) {
      const std::optional<ValueId> is_it = coincide(point, own);
      if (is_it && ++choices > most_choices) throw Unsuited();
      if (is_it) value = choose(*is_it, register_of(k, own), value);
    }
    return value == none ? build.constant(graph[body_.state(k)].dtype, 0) : value;
  }

  ValueId register_of(std::size_t k, const Point& point) {
    for (const Register& known : registers_) {
      if (known.state == k && known.point == point) return known.value;
    }
    const Region region = std::exchange(region_, {});
    Value state{Code::state,
                graph[body_.state(k)].dtype,
                {load(body_.state(k), point)},
                static_cast<int>(registers_.size())};
    region_ = region;
    state.axes = only(build.kernel.loop_axis);
    return registers_.emplace_back(Register{k, point, build.add(std::move(state))}).value;
  }

  ValueId from_memory(std::size_t k, const Point& point) {
    if (is_shared(k)) throw Unsuited();
    keep_to(states_[k].column, point);
    return load(body_.state(k), point);
  }

  /// Makes sure that no other point of the grid has a position like this one. The first that is
  /// given sets the `column`.
  void keep_to(std::map<int, Index>& column, const Point& position) const {
    for (std::size_t j = column.size(); j < own_.size(); ++j) {
      const auto found = std::ranges::find_if(
          position, [&](const Index& x) { return gap(x, own_[j]).has_value(); });
      if (found == position.end()) throw Unsuited();
      column[static_cast<int>(found - position.begin())] = *found;
    }
    for (const auto& [axis, index] : column) {
      if (gap(position[axis], index) != 0) throw Unsuited();
    }
  }

  /// This point's share of a scatter's updates, in order.
  const std::vector<Update>& updates(NodeId id) {
    if (const auto known = updates_.find(id); known != updates_.end()) return known->second;
    const Node& node = graph[id];
    const Region region = std::exchange(region_, {});
    std::vector<Update> list;
    for (const Point& point : own_points(node.attributes)) {
      list.push_back({positions(node.scatter_positions(), node.shape, point),
                      broadcast(node.operands[1], point),
                      node.scatter_mask() == none ? none : broadcast(node.scatter_mask(), point)});
    }
    region_ = region;
    return updates_[id] = std::move(list);
  }

  /// An element of a scatter's target after this point's first `count` updates.
  ValueId updated(NodeId id, const Point& point, std::size_t count) {
    const Node& node = graph[id];
    if (!batch_.axes_in(node.attributes).empty()) {
      std::map<int, Index> column;
      for (const Update& update : updates(id)) keep_to(column, update.position);
      keep_to(column, point);
    }
    ValueId value = at(node.operands[0], point);
    for (const Update& update : std::span(updates(id)).first(count)) {
      const std::optional<ValueId> hits = coincide(point, update.position);
      if (!hits) continue;
      const ValueId joined =
          node.combine == Combine::assign
              ? update.value
              : build.elementwise(op_of(node.combine), node.dtype, {value, update.value});
      value = choose(build.both(*hits, update.mask), joined, value);
    }
    return value;
  }

  void store(std::size_t k, std::vector<Effect>& stores) {
    const Node& node = graph[body_.state(k)];
    for (const Point& point : own_points(node.shape))
      stores.push_back({Action::store, buffer(node), register_of(k, point),
                        build.value_of(ravel(point, node.shape))});
  }

  void record(std::size_t k) {
    const Node& node = graph[body_.state(k)];
    std::vector<Effect> records;
    for (const NodeId scatter : states_[k].scatters) {
      if (batch_.axes_in(graph[scatter].attributes).size() != own_.size()) throw Unsuited();
      for (std::size_t count = 0; const Update& update : updates(scatter)) {
        keep_to(states_[k].column, update.position);
        records.push_back({Action::record, buffer(node), updated(scatter, update.position, ++count),
                           build.value_of(ravel(update.position, node.shape))});
      }
    }
    build.kernel.effects.insert(build.kernel.effects.end(), records.begin(), records.end());
  }

  void carry(std::size_t which) {
    const auto [k, point, state] = Register(registers_[which]);
    const ValueId next = at(body_.outputs[k], point);
    if (is_shared(k) && (build.kernel[next].axes & ~only(build.kernel.loop_axis)) != 0)
      throw Unsuited();
    build.kernel.effects.push_back({.action = Action::carry, .value = next, .index = state});
  }

  ValueId any_of_first_state() {
    ValueId any = none;
    for (const Point& point : own_points(graph[body_.state(0)].shape)) {
      const ValueId goes = register_of(0, point);
      any = any == none ? goes : build.elementwise(Op::bit_or, bool_, {any, goes});
    }
    return any;
  }

  /// Each step loads anew what steps write, and a check counts only if a step is taken.
  void keep_in_loop() {
    Kernel& kernel = build.kernel;
    const auto is_recorded = [&](int buffer) {
      return std::ranges::any_of(kernel.effects, [&](const Effect& x) {
        return x.action == Action::record && x.buffer == buffer;
      });
    };
    const std::vector<bool> is_before = needed_by(kernel, kernel.axes[kernel.loop_axis].limit);
    for (ValueId id = 0; id < kernel.size(); ++id) {
      Value& value = kernel.values[id];
      if (value.folds()) throw Unsuited();
      if (!is_before[id] &&
          (value.code == Code::check || (value.code == Code::load && is_recorded(value.slot))))
        value.axes |= only(kernel.loop_axis);
      for (const ValueId input : value.inputs()) value.axes |= kernel[input].axes;
    }
  }

  const LoopBody& body_;
  const Batch batch_;
  Point own_;  ///< this point's position along each of the batch's extents
  std::vector<State> states_;
  std::vector<Register> registers_;
  std::map<NodeId, std::vector<Update>> updates_;
  int depth_ = 0;
};

/// Runs of the axes of what a step writes most of, the largest first, and then no axes at all.
std::vector<Batch> batches_to_try(const LoopBody& body) {
  Extents largest;
  for (std::size_t k = 0; k < body.outputs.size(); ++k) {
    const std::vector<NodeId> scatters = updates_of(body, k);
    const Extents& written =
        scatters.empty() ? body.graph[body.state(k)].shape : body.graph[scatters[0]].attributes;
    if (product(written) > product(largest)) largest = written;
  }
  std::erase(largest, 1);
  std::vector<Batch> batches;
  for (auto first = largest.begin(); first != largest.end(); ++first) {
    for (auto last = first + 1; last <= largest.end(); ++last) {
      const Extents run(first, last);
      if (product(run) >= least_points && product(run) * most_elements >= product(largest))
        batches.push_back({run, first != largest.begin()});
    }
  }
  std::ranges::stable_sort(batches, std::greater(),
                           [](const Batch& x) { return product(x.extents).guess(); });
  if (product(largest) <= most_elements) batches.push_back({});
  return batches;
}

bool needs_own_kernel(const LoopBody& body, const Node& node) {
  using enum Primitive;
  if (node.kind == search) {
    const NodeId table = node.operands[0];
    const std::span state = std::span(body.parameters).last(body.outputs.size());
    return body.graph[table].kind != input || std::ranges::count(state, table) > 0;
  }
  return node.kind == call || node.kind == loop || node.kind == pack || node.kind == compact;
}

std::vector<Lowered> lower_over(const LoopBody& body, Batch batch, Dim most_steps,
                                LoopTest test) try {
  std::vector<bool> stored, own, shared;
  for (const Node& node : body.graph.nodes) stored.push_back(node.kind == Primitive::input);
  LoopLowering lowering(body, stored, batch);
  for (std::size_t k = 0; k < body.outputs.size(); ++k) {
    shared.push_back(lowering.is_shared(k));
    own.push_back(!shared.back());
  }
  const bool shares = std::ranges::count(shared, true) > 0;
  if (shares && test == LoopTest::each) return {};

  std::vector<Lowered> kernels;
  kernels.push_back(lowering.run(most_steps, test, own));
  if (batch.merged && batch.extents.size() > 1 && batch.extents.back() >= 16 &&
      kernels[0].kernel.has(Code::quotient)) {
    batch.merged = false;
    return lower_over(body, std::move(batch), most_steps, test);
  }
  if (!shares) return kernels;
  kernels.push_back(LoopLowering(body, stored, {}).run(most_steps, test, shared));
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (own[k] && std::ranges::count(kernels.back().buffers, body.state(k)) > 0) return {};
  }
  return kernels;
} catch (const Unsuited&) {
  return {};
}

}  // namespace

bool fits_gpu_registers(const Kernel& kernel) {
  constexpr int most_words = 64;  // of 255
  int words = 0;
  for (const Value& value : kernel.values)
    words += value.code == Code::state ? std::max(itemsize(value.dtype) / 4, 1) : 0;
  return words <= most_words;
}

std::vector<Lowered> lower_loop(const LoopBody& body, Dim most_steps, LoopTest test) {
  if (std::ranges::any_of(body.graph.nodes,
                          [&](const Node& node) { return needs_own_kernel(body, node); }))
    return {};
  for (const Batch& batch : batches_to_try(body)) {
    if (std::vector<Lowered> kernels = lower_over(body, batch, most_steps, test); !kernels.empty())
      return kernels;
  }
  return {};
}

}  // namespace weft::ir
