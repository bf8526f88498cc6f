#include "engine/graph/walk.hpp"

#include <algorithm>
#include <bit>

#include "engine/graph/body.hpp"

namespace weft::engine {
namespace {

/// The walk's order is the order of the kernels. Taking a long chain first computes each thing that
/// hangs off it just when the chain needs it, so that few are alive at once.
constexpr std::int32_t least_long_chain = 18;

std::int32_t depth_of(const Node* node) { return node->depth.load(std::memory_order_relaxed); }

void write(Key& key, Traits traits, const auto& shape, const auto& operands,
           std::span<const std::int64_t> body, const auto& attributes) {
  std::int64_t* next =
      key.extend(2 + shape.size() + operands.size() + body.size() + attributes.size());
  *next++ = std::bit_cast<std::int64_t>(traits);
  *next++ = std::bit_cast<std::int64_t>(Counts{
      static_cast<std::uint16_t>(shape.size()), static_cast<std::uint16_t>(attributes.size()),
      static_cast<std::uint32_t>(operands.size() + body.size())});
  for (const std::int64_t extent : shape) *next++ = extent;
  for (const int operand : operands) *next++ = operand;
  for (const std::int64_t word : body) *next++ = word;
  for (const std::int64_t attribute : attributes) *next++ = attribute;
}

/// A node whose operands are being visited.
struct Open {
  /// The one that goes first does, and the others keep their order.
  std::uint32_t take_next() {
    const std::uint32_t turn = taken++;
    return turn == 0 ? goes_first : turn - (turn <= goes_first ? 1 : 0);
  }

  Node* node;
  std::uint32_t first_operand, operands, edge, taken, goes_first;
  bool is_shared;
};

}  // namespace

[[gnu::flatten]] Walk::Walk(std::span<Node* const> roots, const Boundary& boundary) {
  std::fill_n(shared_.extend(32), 32, ir::none);
  edges_.extend(roots.size());
  detail::InlineList<Open, 32> open;

  const auto close = [&](const Open& done) {
    const int place = edges_[done.edge] = static_cast<int>(visits.size());
    visits.push_back({done.node, 1, done.first_operand, done.operands, false});
    if (!done.is_shared) return;
    shared_[slot_of(done.node)] = place;
    if (2 * ++shared_count_ > shared_.size()) grow_table();
  };
  const auto enter = [&](Node* node, std::uint32_t edge) {
    // Most nodes have one reference, and so are reached once.
    const bool is_shared =
        edge < roots.size() || node->references.load(std::memory_order_relaxed) > 1;
    if (const int known = is_shared ? shared_[slot_of(node)] : ir::none; known != ir::none) {
      ++visits[edges_[edge] = known].uses;
      return;
    }
    const detail::Operands& operands = node->operands;
    if (operands.empty() || (boundary && boundary(*node)))
      return close({node, 0, 0, edge, 0, 0, is_shared});
    const auto deepest = depth_of(node) < least_long_chain
                             ? 0
                             : std::ranges::max_element(operands, {}, depth_of) - operands.begin();
    open.push_back({node, static_cast<std::uint32_t>(edges_.size()),
                    static_cast<std::uint32_t>(operands.size()), edge, 0,
                    static_cast<std::uint32_t>(deepest), is_shared});
    edges_.extend(operands.size());
  };

  for (std::uint32_t root = 0; root < roots.size(); ++root) {
    for (enter(roots[root], root); !open.empty();) {
      if (Open& top = open.back(); top.taken == top.operands) {
        close(top), open.pop_back();
      } else {
        const std::uint32_t k = top.take_next();
        enter(top.node->operands[k], top.first_operand + k);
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

[[gnu::noinline]] void Walk::grow_table() {
  const auto old = std::move(shared_);
  std::fill_n(shared_.extend(4 * old.size()), 4 * old.size(), ir::none);
  for (const int known : old) {
    if (known != ir::none) shared_[slot_of(visits[known].node)] = known;
  }
}

[[gnu::flatten]] Key encode(const Walk& walk, Wanted wanted) {
  Key key;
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
    std::span<const std::int64_t> body;
    if (node.kind == ir::Primitive::loop) body = node.body->key;
    write(key, traits, node.shape, walk.operands_of(visit), body, node.attributes);
  }
  return key;
}

Key encode(const ir::Graph& graph) {
  Key key;
  for (const ir::Node& node : graph.nodes) {
    write(key, {node.kind, node.dtype, node.op, node.combine, node.liveness}, node.shape,
          node.operands, node.body ? encode(*node.body) : std::vector<std::int64_t>(),
          node.attributes);
  }
  return key;
}

std::vector<std::int64_t> encode(const ir::LoopBody& body) {
  std::vector<std::int64_t> words{body.counter, body.steps, std::ssize(body.parameters),
                                  std::ssize(body.outputs)};
  words.insert(words.end(), body.parameters.begin(), body.parameters.end());
  words.insert(words.end(), body.outputs.begin(), body.outputs.end());
  const Key graph = encode(body.graph);
  words.insert(words.end(), graph.begin(), graph.end());
  words.push_back(std::ssize(words) + 1);
  return words;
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
    if (traits.kind != ir::Primitive::loop) continue;
    const std::span words = operands.last(operands.back());
    const std::span parameters = words.subspan(4, words[2]),
                    outputs = words.subspan(4 + words[2], words[3]);
    ir::Node& loop = graph.nodes.back();
    loop.operands.resize(operands.size() - words.size());
    loop.body =
        std::make_shared<ir::LoopBody>(ir::LoopBody{decode({outputs.end(), words.end() - 1}),
                                                    static_cast<int>(words[0]),
                                                    static_cast<int>(words[1]),
                                                    {parameters.begin(), parameters.end()},
                                                    {outputs.begin(), outputs.end()}});
  }
  return graph;
}

}  // namespace weft::engine
