#include "engine/graph/walk.hpp"

#include <algorithm>
#include <bit>

namespace weft::engine {
namespace {

/// The walk's order is the order of the kernels. Taking a long chain first computes each thing that
/// hangs off it just when the chain needs it, so that few are alive at once.
constexpr std::int32_t least_long_chain = 18;

std::int32_t depth_of(const Node* node) { return node->depth.load(std::memory_order_relaxed); }

template <class Out>
Out write(Out next, Traits traits, const auto& shape, const auto& operands,
          const auto& attributes) {
  *next++ = std::bit_cast<std::int64_t>(traits);
  *next++ = std::bit_cast<std::int64_t>(Counts{static_cast<std::uint16_t>(shape.size()),
                                               static_cast<std::uint16_t>(attributes.size()),
                                               static_cast<std::uint32_t>(operands.size())});
  for (const std::int64_t extent : shape) *next++ = extent;
  for (const int operand : operands) *next++ = operand;
  for (const std::int64_t attribute : attributes) *next++ = attribute;
  return next;
}

}  // namespace

Walk::Walk(std::span<Node* const> roots, std::pmr::memory_resource* memory,
           const Boundary& boundary)
    : visits(memory), edges_(memory), shared_(32, ir::none, memory) {
  struct Open {
    Visit visit;
    std::uint32_t edge, next;
    bool is_shared;
  };
  std::pmr::vector<Open> open(memory);
  open.reserve(16), visits.reserve(32), edges_.reserve(64);
  for (std::size_t k = 0; k < roots.size(); ++k) edges_.push_back(ir::none);

  const auto close = [&](const Open& done) {
    edges_[done.edge] = static_cast<int>(visits.size());
    visits.push_back(done.visit);
    if (done.is_shared) remember(edges_[done.edge]);
  };
  const auto follow = [&](Node* node, std::uint32_t edge) {
    // Most nodes have one reference, and so are reached once.
    const bool is_shared =
        edge < roots.size() || node->references.load(std::memory_order_relaxed) > 1;
    if (const int known = is_shared ? shared_[slot_of(node)] : ir::none; known != ir::none) {
      ++visits[edges_[edge] = known].uses;
      return;
    }
    const auto count =
        static_cast<std::uint32_t>(boundary && boundary(*node) ? 0 : node->operands.size());
    const Open fresh{
        {node, 1, static_cast<std::uint32_t>(edges_.size()), count, false}, edge, 0, is_shared};
    if (count == 0) return close(fresh);
    for (std::uint32_t k = 0; k < count; ++k) edges_.push_back(ir::none);
    open.push_back(fresh);
  };

  for (std::uint32_t root = 0; root < roots.size(); ++root) {
    for (follow(roots[root], root); !open.empty();) {
      Open& top = open.back();
      const auto& operands = top.visit.node->operands;
      const int* const places = &edges_[top.visit.first_operand];
      std::uint32_t& next = top.next;
      std::uint32_t k = 0;
      if (next == 0 && depth_of(top.visit.node) >= least_long_chain)
        k = std::ranges::max_element(operands, {}, depth_of) - operands.begin();
      if (places[k] != ir::none) {
        while (next < operands.size() && places[next] != ir::none) ++next;
        k = next;
      }
      if (k < operands.size()) {
        follow(operands[k], top.visit.first_operand + k);
      } else {
        close(top), open.pop_back();
      }
    }
    visits[edges_[root]].is_root = true;
  }
}

std::size_t Walk::slot_of(const Node* node) const {
  const std::size_t mask = shared_.size() - 1;
  std::size_t slot = reinterpret_cast<std::uintptr_t>(node) * 0x9e37'79b9'7f4a'7c15 >> 32 & mask;
  while (shared_[slot] != ir::none && visits[shared_[slot]].node != node) slot = (slot + 1) & mask;
  return slot;
}

void Walk::remember(int place) {
  shared_[slot_of(visits[place].node)] = place;
  if (2 * ++shared_count_ <= shared_.size()) return;
  const std::pmr::vector<int> old = std::move(shared_);
  shared_.assign(4 * old.size(), ir::none);
  for (const int known : old) {
    if (known != ir::none) shared_[slot_of(visits[known].node)] = known;
  }
}

Key encode(const Walk& walk, Wanted wanted, std::pmr::memory_resource* memory) {
  std::size_t words = 0;
  for (const Walk::Visit& visit : walk.visits)
    words += 2 + visit.node->shape.size() + visit.operands + visit.node->attributes.size();

  Key key(words, memory);
  std::int64_t* next = key.data();
  for (const Walk::Visit& visit : walk.visits) {
    const Node& node = *visit.node;
    const bool is_live_out = visit.is_live_out();
    Traits traits{node.kind, node.dtype, node.op, node.combine, {}};
    if (node.kind == ir::Primitive::input) {
      traits.op = {}, traits.combine = {};
      traits.liveness.reusable =
          !is_live_out && !node.buffer->borrowed() && node.buffer.use_count() == 1;
    } else {
      const bool is_output = visit.is_root && (is_live_out || wanted == Wanted::all);
      traits.liveness = {is_output, is_output || is_live_out, node.recomputed, false};
    }
    next = write(next, traits, node.shape, walk.operands_of(visit), node.attributes);
  }
  return key;
}

Key encode(const ir::Graph& graph) {
  Key key;
  for (const ir::Node& node : graph.nodes) {
    write(std::back_inserter(key), {node.kind, node.dtype, node.op, node.combine, node.liveness},
          node.shape, node.operands, node.attributes);
  }
  return key;
}

ir::Graph decode(std::span<const std::int64_t> key, std::span<const int> variables) {
  ir::Graph graph{primitive::rules_of};
  if (!variables.empty()) {
    constexpr int structural = -2;
    graph.variables.assign(variables.begin(), variables.end());
    for_each_word(key, [&](std::size_t k, Word kind) {
      if (kind == Word::structure) graph.variables[k] = structural;
    });
    std::erase(graph.variables, structural);
  }
  const auto take = [&](std::size_t count) {
    const std::span words = key.first(count);
    key = key.subspan(count);
    return words;
  };
  while (!key.empty()) {
    const auto traits = std::bit_cast<Traits>(take(1)[0]);
    const auto counts = std::bit_cast<Counts>(take(1)[0]);
    const std::span shape = take(counts.rank), operands = take(counts.operands),
                    attributes = take(counts.attributes);
    graph.add({traits.kind,
               traits.dtype,
               {shape.begin(), shape.end()},
               {operands.begin(), operands.end()},
               {attributes.begin(), attributes.end()},
               traits.op,
               traits.combine,
               traits.liveness});
  }
  return graph;
}

}  // namespace weft::engine
