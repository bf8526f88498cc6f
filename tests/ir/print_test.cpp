#include "ir/kernel/print.hpp"

#include <doctest/doctest.h>

#include <set>

#include "tests/ir/samples.hpp"

namespace weft::ir {
namespace {

TEST_CASE("a graph prints as one line for each node") {
  CHECK(print(sample_graph()) ==
        "  n0: float32[3, 4] = input\n"
        "  n1: float32[4, 3] = view n0 {1, 1, 0, 1, 0, 0}\n"
        "  n2: float32[4, 3] = add n1 n1\n"
        "  n3: float32[4] = reduce add n2 {2}\n"
        "  n4: int32[2] = input\n"
        "  n5: int64[2] = check n4 {4, 4}\n"
        "  n6: float32[2] = gather n3 n5\n"
        "  n7: float32[4] = scatter max n3 n6 n5 {2}\n"
        "  n8: float32[2, 2] = reshape n7 output\n");
}

TEST_CASE("a kernel prints its axes, values and effects") {
  CHECK(print(sample_kernel()) ==
        "reduce kernel(b0: float32, b1: float32, 0 numbers, 0 checks, 1 sizes)\n"
        "  grid a0 < s0 large\n"
        "  axis a1 < 8 tiny under a0\n"
        "  %0: int64 = axis a0\n"
        "  %1: narrow = axis a1\n"
        "  %2: int64 = %0 * 8 + %1 * 1 + 0\n"
        "  %3: float32 = load b1 %2\n"
        "  %4: float32 = multiply %3 %3\n"
        "  %5: float32 = reduce add a1 %4 lanes=1\n"
        "  store b0[%0] <- %5\n");
}

// The text is the kernel's identity in the cache, so a field that it left out would let one kernel
// run in place of another.
TEST_CASE("a change to any field of a kernel changes its text") {
  using Change = void (*)(Kernel&);
  const std::vector<Change> changes{
      [](Kernel& k) { k.axes[0].extent = {0, 1}; },
      [](Kernel& k) { k.axes[0].apart = true; },
      [](Kernel& k) { k.axes[1].extent = {9}; },
      [](Kernel& k) { k.axes[1].parent = none; },
      [](Kernel& k) { k.axes[1].length = Length::small; },
      [](Kernel& k) { k.grid = 2; },
      [](Kernel& k) { k.buffers[0] = int32; },
      [](Kernel& k) { ++k.numbers; },
      [](Kernel& k) { ++k.checks; },
      [](Kernel& k) { ++k.sizes; },
      [](Kernel& k) { k.target_size = {7}; },
      [](Kernel& k) { k.chunk = {7}; },
      [](Kernel& k) { k.chunked = false; },
      [](Kernel& k) { k.values[2].narrow = true; },
      [](Kernel& k) { k.values[2].sizes[0] = {0, 8}; },
      [](Kernel& k) { k.values[2].sizes[2] = {1}; },
      [](Kernel& k) { k.values[3].code = Code::search; },
      [](Kernel& k) { k.values[3].dtype = int32; },
      [](Kernel& k) { k.values[3].slot = 0; },
      [](Kernel& k) { k.values[3].guard = 0; },
      [](Kernel& k) { k.values[3].right = true; },
      [](Kernel& k) { k.values[4].op = Op::add; },
      [](Kernel& k) { k.values[4].operands[1] = 2; },
      [](Kernel& k) { k.values[5].combine = Combine::max; },
      [](Kernel& k) { k.values[5].sizes = {{128}}; },
      [](Kernel& k) { k.values[5].order.lanes = 16; },
      [](Kernel& k) { k.values[5].order.is_long = true; },
      [](Kernel& k) { k.values[5].order.tiled = true; },
      [](Kernel& k) { k.values[5].split = true; },
      [](Kernel& k) { k.effects[0].action = Action::store; },
      [](Kernel& k) { k.effects[0].combine = Combine::add; },
      [](Kernel& k) { k.effects[0].buffer = 1; },
      [](Kernel& k) { k.effects[0].value = 3; },
      [](Kernel& k) { k.effects[0].index = 1; },
      [](Kernel& k) { k.effects[0].guard = 1; },
      [](Kernel& k) { k.effects[0].selection = 1; },
  };
  Kernel scatter = sample_kernel();
  scatter.effects[0].action = Action::scatter;
  scatter.chunked = true;
  std::set<std::string> texts{print(scatter)};
  for (const Change change : changes) {
    Kernel changed = scatter;
    change(changed);
    const std::string text = print(changed);
    CHECK_MESSAGE(texts.insert(text).second, text);
  }
}

}  // namespace
}  // namespace weft::ir
