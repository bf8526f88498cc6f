#include "ir/kernel/verify.hpp"

#include <doctest/doctest.h>

#include <string>

#include <weft/error.hpp>

#include "tests/ir/samples.hpp"

namespace weft::ir {
namespace {

/// What the verifier says after the damage, without the listing that follows.
template <class Ir, class Damage>
std::string complaint(Ir ir, Damage damage) {
  damage(ir);
  try {
    verify(ir);
  } catch (const InternalError& error) {
    const std::string message = error.what();
    return message.substr(0, message.find(", in\n"));
  }
  return "none";
}

TEST_CASE("the graph verifier names what is malformed") {
  const auto after = [](void (*damage)(Graph&)) { return complaint(sample_graph(), damage); };
  CHECK(after([](Graph&) {}) == "none");
  CHECK(after([](Graph& g) { g[0].shape[1] = 0; }) == "node n0 is empty");
  CHECK(after([](Graph& g) { g[1].attributes.pop_back(); }) == "node n1 lacks attributes");
  CHECK(after([](Graph& g) { g[1].attributes[4] = 1; }) == "node n1 reaches outside its operand");
  CHECK(after([](Graph& g) { g[1].attributes[1] = -1; }) == "node n1 reaches outside its operand");
  CHECK(after([](Graph& g) { g[2].operands[1] = 2; }) == "node n2 comes before an operand");
  CHECK(after([](Graph& g) { g[2].operands[1] = 0; }) == "node n2 does not broadcast");
  CHECK(after([](Graph& g) { g[2].operands = {1}; }) == "node n2 has the wrong number of operands");
  CHECK(after([](Graph& g) { g[2].dtype = float64; }) == "node n2 has the wrong dtype");
  CHECK(after([](Graph& g) { g[2].op = Op::bit_and; }) ==
        "node n2 has a dtype outside its op's domain");
  CHECK(after([](Graph& g) { g[1].dtype = g[2].dtype = float16; }) ==
        "node n3 works in a 16-bit float");
  CHECK(after([](Graph& g) { g[4].dtype = float32; }) == "node n5 checks what is not an integer");
  CHECK(after([](Graph& g) { g[6].operands[0] = 0; }) == "node n6 lacks a position for each axis");
  CHECK(after([](Graph& g) { g[6].operands[1] = 4; }) ==
        "node n6 has positions that are not int64");
  CHECK(after([](Graph& g) { g[6].shape = {3}; }) == "node n6 has positions that do not broadcast");
  CHECK(after([](Graph& g) { g[7].operands[1] = 4; }) == "node n7 mixes dtypes");
  CHECK(after([](Graph& g) { g[7].operands[1] = 3; }) == "node n7 does not broadcast");
  CHECK(after([](Graph& g) { g[8].shape = {2, 3}; }) == "node n8 changes size");
}

TEST_CASE("the kernel verifier names what is malformed") {
  const auto after = [](void (*damage)(Kernel&)) { return complaint(sample_kernel(), damage); };
  CHECK(after([](Kernel&) {}) == "none");
  CHECK(after([](Kernel& k) { k.values[2].operands[0] = 3; }) ==
        "value %2 comes before an operand");
  CHECK(after([](Kernel& k) { k.values[2].sizes[0] = {0, 1}; }) ==
        "value %2 names an unknown size");
  CHECK(after([](Kernel& k) { k.axes[1].parent = none; }) == "value %2 depends on unrelated axes");
  CHECK(after([](Kernel& k) { k.values[3].guard = 0; }) == "value %3 has a guard that is not bool");
  CHECK(after([](Kernel& k) { k.values[3].slot = 2; }) == "value %3 reads an unknown buffer");
  CHECK(after([](Kernel& k) { k.values[3].code = Code::number; }) == "value %3 is unknown");
  CHECK(after([](Kernel& k) { k.buffers[1] = int32; }) == "value %3 has the wrong dtype");
  CHECK(after([](Kernel& k) { k.values[4].operands[0] = 2; }) == "value %4 mixes dtypes");
  CHECK(after([](Kernel& k) { k.values[5].slot = 2; }) == "value %5 has no axis");
  CHECK(after([](Kernel& k) { k.effects[0].buffer = 2; }) == "effect 0 writes an unknown buffer");
  CHECK(after([](Kernel& k) { k.effects[0].value = 6; }) == "effect 0 uses an unknown value");
  CHECK(after([](Kernel& k) { k.effects[0].value = 4; }) ==
        "effect 0 depends on an axis outside the grid");
  CHECK(after([](Kernel& k) { k.buffers[0] = float64; }) == "effect 0 has the wrong dtype");
  CHECK(after([](Kernel& k) { k.effects.push_back({Action::scatter, 0, 5, 0}); }) ==
        "effect 1 is of a second kind");
}

}  // namespace
}  // namespace weft::ir
