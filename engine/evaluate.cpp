#include "engine/evaluate.hpp"

#include <array>
#include <cstring>
#include <vector>

#include <weft/engine.hpp>

#include "engine/evaluation.hpp"

namespace weft {
namespace {

using detail::Handle;
using detail::Node;

void raise_failure(const Node& node) {
  if (node.evaluated.load(std::memory_order_acquire) && node.failure)
    throw IndexError(*node.failure);
}

void evaluate_one(Node& node) {
  if (!node.evaluated.load(std::memory_order_acquire)) engine::compute(std::array{&node});
  raise_failure(node);
}

std::vector<Node*> roots_of(std::span<const Array> arrays) {
  std::vector<Node*> roots;
  for (const Array& x : arrays) {
    if (!Handle::node(x).stays_a_view) roots.push_back(&Handle::node(x));
  }
  return roots;
}

}  // namespace

void engine::evaluate(std::span<const Array> arrays) {
  const std::vector<Node*> roots = roots_of(arrays);
  compute(roots);
  for (const Node* root : roots) raise_failure(*root);
}

const std::byte* engine::elements(const Array& x) {
  evaluate_one(Handle::node(x));
  return Handle::node(x).buffer->data();
}

void engine::evaluate_into(const Array& x, void* destination) {
  Node& node = Handle::node(x);
  if (!node.evaluated.load(std::memory_order_acquire)) {
    // The copy is what ends up in the caller's memory, so that no array that lives on does.
    const Array copy = primitive::copy(x);
    if (compute_into(Handle::node(copy), static_cast<std::byte*>(destination))) {
      const std::byte* computed = elements(copy);
      if (computed != destination) std::memmove(destination, computed, node.bytes());
      return;
    }
  }
  // Overwriting what `x` borrows must not change `x`, so here it is stored first.
  const std::byte* source = elements(x);
  if (node.size > 0) std::memmove(destination, source, node.bytes());
}

Array Array::eval() const {
  if (!Handle::node(*this).stays_a_view) evaluate_one(Handle::node(*this));
  return *this;
}

void eval(const Arrays& arrays) { engine::evaluate(arrays); }

std::string explain(const Arrays& arrays) {
  return ir::explain(engine::plan_for(roots_of(arrays)));
}

std::string to_dot(const Arrays& arrays) { return ir::to_dot(engine::plan_for(roots_of(arrays))); }

}  // namespace weft
