// From a node to its rules.
#include <array>

#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

#define WEFT_ROW(name, storage) &primitive::name##_rules,
constexpr std::array table{WEFT_PRIMITIVES(WEFT_ROW)};
#undef WEFT_ROW

const primitive::Definition& definition_of(const ir::Node& node) {
  if (node.kind == ir::Primitive::call) return *primitive::routines()[node.routine()];
  return *table[static_cast<std::size_t>(node.kind)];
}

}  // namespace

const ir::Rules& primitive::rules_of(const ir::Node& node) { return definition_of(node).rules; }

const transforms::Derivatives& transforms::derivatives_of(const ir::Node& form) {
  return definition_of(form).derivatives;
}

}  // namespace weft
