#include "engine/export/form.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/backend/routine.hpp"
#include "engine/operands/convert.hpp"
#include "engine/primitives/definition.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::exported {
namespace {

using ir::NodeId;
using ir::Primitive;

/// The fewest operands and attributes that a node has.
std::pair<std::size_t, std::size_t> least_parts(const ir::Node& node) {
  using enum Primitive;
  switch (node.kind) {
    case input:
    case empty:
    case number: return {0, 0};
    case iota: return {0, 2};
    case elementwise: return {ir::info(node.op).operands, 0};
    case view:
    case reshape:
    case copy:
    case barrier:
    case gather:
    case pack: return {1, 0};
    case part:
    case concatenate:
    case reduce:
    case scan:
    case small_matrix: return {1, 1};
    case cycle:
    case transfer:
    case check:
    case call:
    case checkpoint:
    case custom_vjp:
    case linear_call: return {1, 2};
    case loop:
    case linalg: return {1, 3};
    case hash:
    case pair:
    case update:
    case scatter:
    case compact: return {2, 0};
    case composite:
    case search:
    case result: return {2, 1};
  }
  return {};
}

/// What would make it unsafe to build the node. The passes check the rest.
const char* fault_in(const Body& body, NodeId id) {
  const ir::Node& node = body.graph[id];
  const Body::Source& source = body.sources[id];
  const auto [operands, attributes] = least_parts(node);
  if (node.operands.size() < operands || node.attributes.size() < attributes)
    return "lacks an operand or an attribute";
  if (std::ranges::any_of(node.operands, [&](NodeId x) { return x < 0 || x >= id; }))
    return "comes before an operand";
  if (node.shape.size() > detail::max_rank ||
      std::ranges::any_of(node.shape, [](auto n) { return n < 0; }))
    return "has a bad shape";
  if (node.kind == Primitive::transfer || node.kind == Primitive::linear_call ||
      node.slots() > node.operands.size())
    return "is of no known form";
  const int origins = int{source.argument != ir::none} + int{source.capture != ir::none};
  if (origins != int{node.kind == Primitive::input} || source.argument < ir::none ||
      source.capture < ir::none || std::cmp_greater_equal(source.capture, body.captures))
    return "has the wrong source";
  const bool owns = node.kind == Primitive::loop || node.kind == Primitive::checkpoint ||
                    node.kind == Primitive::custom_vjp;
  if (owns != (source.body != nullptr) || (owns && node.slots() == 0)) return "has the wrong body";
  if (node.kind == Primitive::loop &&
      (source.body->outputs.size() != node.slots() ||
       node.operands.size() != 1 + source.body->captures + 2 * node.slots()))
    return "has the wrong operands for its body";
  if (node.kind == Primitive::call && node.routine() >= primitive::routines().size())
    return "calls no known routine";
  if (node.kind == Primitive::result &&
      static_cast<std::size_t>(node.attributes[0].guess()) >= body.graph[node.operands[0]].slots())
    return "is the result of nothing";
  return nullptr;
}

/// Makes a body from a file into one that can be built.
class Completion {
 public:
  Completion(const Body& stored, int place) : stored_(stored), place_(place) {}

  Body run() && {
    body_.captures = stored_.captures;
    for (NodeId id = 0; id < stored_.graph.size(); ++id) {
      if (const char* fault = fault_in(stored_, id))
        throw IOError(fmt::format("its graph is malformed: node {} {}", id, fault));
      ir::Node node = stored_.graph[id];
      for (NodeId& x : node.operands) x = image_[x];
      image_.push_back(node.kind == Primitive::call
                           ? add_call(node)
                           : add(std::move(node), stored_.sources[id], stored_.numbers[id]));
    }
    for (const NodeId id : stored_.outputs) {
      if (id < 0 || id >= stored_.graph.size())
        throw IOError("its graph is malformed: an output is no node");
      body_.outputs.push_back(image_[id]);
    }
    return std::move(body_);
  }

 private:
  Arrays like(std::span<const NodeId> ids) const {
    Arrays arrays;
    for (const NodeId id : ids) {
      const ir::Node& x = body_.graph[id];
      arrays.push_back(
          primitive::placed(primitive::number(0, x.dtype, ir::pinned(x.shape)), place_));
    }
    return arrays;
  }

  NodeId add(ir::Node node, Body::Source source, std::uint64_t bits) {
    source.place = engine::anywhere;
    node.liveness = {};
    if (source.body) {
      Body inner = Completion(*source.body, place_).run();
      if (node.kind == Primitive::loop)
        transforms::finish_step(inner, like(std::span(node.operands).last(node.slots())));
      node.body = inner.loop;
      source.body = std::make_shared<const Body>(std::move(inner));
    }
    body_.sources.push_back(std::move(source));
    body_.numbers.push_back(bits);
    return body_.graph.add(std::move(node));
  }

  NodeId add_call(const ir::Node& node) {
    const transforms::Tracing tracing;
    const Arrays given = like(node.operands);
    Arrays operands;
    for (const Operand& x :
         tracing.tracer->stand_ins(std::vector<Operand>(given.begin(), given.end())))
      operands.push_back(detail::as_array(x));
    const ir::Rules& routine = primitive::routines()[node.routine()]->rules;
    const std::optional result =
        static_cast<const engine::Routine&>(routine).restored(node, operands);
    if (!result) return add(node, {}, 0);
    const Body part = tracing.close({*result}, [](const detail::Node&) { return false; }).body;
    if (part.captures > 0 || result->dtype() != node.dtype ||
        result->shape() != Shape(ir::pinned(node.shape)))
      throw IOError("its graph is malformed: a call does not match its operands");
    std::vector<NodeId> image;
    for (NodeId id = 0; id < part.graph.size(); ++id) {
      ir::Node copy = part.graph[id];
      for (NodeId& operand : copy.operands) operand = image[operand];
      const int argument = part.sources[id].argument;
      image.push_back(argument != ir::none ? node.operands[argument]
                                           : add(std::move(copy), {}, part.numbers[id]));
    }
    return image[part.outputs[0]];
  }

  const Body& stored_;
  const int place_;
  Body body_;
  std::vector<NodeId> image_;
};

}  // namespace

Ties ties_in(const Sizes& sizes, std::size_t names) {
  Ties ties = no_ties;
  for (std::size_t k = 0; k < names; ++k)
    ties[k] = std::ranges::find(sizes, sizes[k]) - sizes.begin();
  return ties;
}

bool Box::holds(const Sizes& sizes, std::size_t names) const {
  return std::ranges::equal(least, sizes, std::less_equal()) &&
         std::ranges::equal(sizes, most, std::less_equal()) && ties_in(sizes, names) == ties;
}

Sizes Box::tied(const Sizes& sizes) const {
  return {sizes[ties[0]], sizes[ties[1]], sizes[ties[2]]};
}

std::string describe(const std::vector<std::string>& names, const Box& box) {
  std::vector<std::string> parts;
  for (std::size_t k = 0; k < names.size(); ++k) {
    parts.push_back(box.ties[k] != no_ties[k] ? fmt::format("{} = {}", names[k], names[box.ties[k]])
                    : box.least[k] == box.most[k]
                        ? fmt::format("{} = {}", names[k], box.least[k])
                        : fmt::format("{} from {} to {}", names[k], box.least[k], box.most[k]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Body Form::at(const Sizes& sizes, int place) const {
  Sizes distances;
  std::ranges::transform(sizes, origin, distances.begin(), std::minus());
  std::size_t count = 0;
  const Body sized = with_numbers(body, [&](std::int64_t number, DType dtype) {
    const auto formula = formulas.find(count++);
    return formula != formulas.end() ? formula->second.at(distances, dtype) : number;
  });
  return Completion(sized, place).run();
}

Body with_numbers(const Body& body,
                  const std::function<std::int64_t(std::int64_t, DType)>& replace) {
  Body copy{body.graph, body.sources, body.numbers, body.outputs, body.captures, {}, {}, {}};
  for (NodeId id = 0; id < copy.graph.size(); ++id) {
    ir::Node& node = copy.graph[id];
    Body::Source& source = copy.sources[id];
    std::uint64_t& bits = copy.numbers[id];
    for (ir::Extents* numbers : {&node.shape, &node.attributes}) {
      for (ir::Dim& number : *numbers) number = replace(number, int64);
    }
    if (node.kind != Primitive::number) {
      bits = 0;
    } else if (detail::is_inexact(node.dtype)) {
      bits = replace(static_cast<std::int64_t>(bits), node.dtype);
    } else {
      bits =
          ops::to_bits(replace(ops::load(&bits, node.dtype).as<std::int64_t>(), int64), node.dtype);
    }
    if (node.kind == Primitive::check) source.site.extent = replace(source.site.extent, int64);
    if (source.body)
      source.body = std::make_shared<const Body>(with_numbers(*source.body, replace));
    node.body = nullptr;
  }
  return copy;
}

}  // namespace weft::exported
