// Memory that the engine reuses, and memory that the caller lends it.
#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "tests/engine/probes.hpp"
#include "tests/fuzz/guarded_memory.hpp"

namespace weft::test {
namespace {

std::vector<float> counting(int64_t n) {
  std::vector<float> values(n);
  std::iota(values.begin(), values.end(), 0.0f);
  return values;
}

// Ways to replace an array by one of its own size, some of which read across the elements.
const std::vector<Array (*)(const Array&)> rewrites{
    [](const Array& x) { return x * 2 + 1; },
    [](const Array& x) { return x.flip(); },
    [](const Array& x) { return x + roll(x, 1); },
    [](const Array& x) { return x - x[0] - x[-1]; },
    [](const Array& x) { return x - x.max(); },
    [](const Array& x) { return x.cumsum() + x.flip(); },
    [](const Array& x) { return x.reshape({20, -1}).transpose().flatten(); },
    [](const Array& x) { return x[arange(x.size()) * 7 % x.size()]; },
    [](const Array& x) { return x.at(slice(1, {})).set(x[slice({}, -1)]); },
    [](const Array& x) { return x.at(array({1, 2, 0})).add(x[slice(0, 3)]); },
    [](const Array& x) { return x.at(array({1, 2})).set(-5) + x; },
    [](const Array& x) { return x.sort(); },
};

TEST_CASE("memory is reused once its last handle is gone") {
  Array x = uniform({mib});
  const Array i = array({1, 5});
  for (int step = 0; step < 3; ++step) {
    x = x * 2 + 1;
    CHECK(cost_of([&] { x.eval(); }).peak_bytes < mib);
    x = x.at(i).add(1);
    CHECK(cost_of([&] { x.eval(); }).peak_bytes < mib);
  }
}

TEST_CASE("reusing memory changes no result") {
  for (const int64_t n : {40, 200'000}) {
    const Values values = whole_numbers(n, -9, 10);
    for (std::size_t k = 0; k < rewrites.size(); ++k) {
      CAPTURE(k);
      const Array held = array_of(values, {n}, float32);
      Array dropped = array_of(values, {n}, float32);
      dropped = rewrites[k](dropped);
      CHECK(identical(dropped, rewrites[k](held)));
      CHECK(holds(held, values));
    }
  }
}

TEST_CASE("an update is never seen through another handle") {
  const std::vector<Array (*)(const Array&)> aliases{
      [](const Array& x) { return x; },
      [](const Array& x) { return x.reshape({2, 2}); },
      [](const Array& x) { return x.reshape({2, 2}).eval(); },
      [](const Array& x) { return x[slice(0, 4)].eval(); },
      [](const Array& x) { return x.astype(x.dtype()).eval(); },
      [](const Array& x) { return x.copy(); },
      [](const Array& x) { return x * 1; },
      [](const Array& x) { return x.flip().flip(); },
  };
  for (std::size_t k = 0; k < aliases.size(); ++k) {
    CAPTURE(k);
    Array x = array({1, 2, 3, 4});
    const Array alias = aliases[k](x);
    x = x.at(array({0})).set(9);
    x.eval();
    x += 1;
    CHECK(holds(x, {10, 3, 4, 5}));
    CHECK(holds(alias, {1, 2, 3, 4}));
  }
}

TEST_CASE("two updates of one dropped array do not meet") {
  Array x = array({1, 2, 3});
  const Array first = x.at(array({0})).add(10);
  const Array second = x.at(array({0})).add(20);
  x = Array();
  SUBCASE("together") { eval(first, second); }
  SUBCASE("in turn") { second.eval(); }
  CHECK(holds(first, {11, 2, 3}));
  CHECK(holds(second, {21, 2, 3}));
}

TEST_CASE("a held step of a chain of updates keeps its value") {
  const Array i = array({0});
  const Array middle = array({1, 2}).at(i).add(10);
  const Array last = middle.at(i).add(100);
  CHECK(holds(last, {111, 2}));
  CHECK(holds(middle, {11, 2}));
}

TEST_CASE_FIXTURE(OnCpu,
                  "array copies, borrow does not, and neither writes to the caller's memory") {
  std::vector<float> memory{1, 2, 3};
  const Array copied = array(memory);
  const Array borrowed = borrow(memory).eval();
  const Array owned = borrowed.copy();
  CHECK(borrowed.span<float>().data() == memory.data());

  Array updated = borrow(memory).at(array({0})).set(7);
  CHECK(holds(updated, {7, 2, 3}));
  updated = borrow(memory) + 1;
  CHECK(holds(updated, {2, 3, 4}));
  CHECK(memory == std::vector<float>{1, 2, 3});

  memory[1] = 50;
  CHECK(holds(borrowed, {1, 50, 3}));
  CHECK(holds(copied, {1, 2, 3}));
  CHECK(holds(owned, {1, 2, 3}));
}

TEST_CASE_FIXTURE(OnCpu, "borrowed strides may skip, repeat, overlap and run backwards") {
  const std::vector<float> memory = counting(12);
  const float* data = memory.data();
  CHECK(holds(borrow(data, {2, 3}, {1, 4}), {0, 4, 8, 1, 5, 9}));
  CHECK(holds(borrow(data, {2, 2}, {0, 5}), {0, 5, 0, 5}));
  CHECK(holds(borrow(data, {3, 2}, {1, 1}).sum(1), {1, 3, 5}));
  CHECK(holds(borrow(data + 11, {2, 3}, {-6, -2}), {11, 9, 7, 5, 3, 1}));
  CHECK(holds(borrow(data + 8, {3, 2}, {-4, 1}).flatten()[array({5, 0})], {1, 8}));
  CHECK(holds(borrow(data, {0, 3}, {100, 1}), {}));

  const Array strided = borrow(data, {3}, {2});
  CHECK(std::ranges::equal(strided.span<float>(), std::vector<float>{0, 2, 4}));
}

TEST_CASE("16-bit floats are borrowed by their dtype") {
  const std::vector<std::uint16_t> bits{0x3c00, 0xc000};
  CHECK(holds(borrow(static_cast<const void*>(bits.data()), {2}, float16), {1, -2}));
  CHECK(holds(borrow(static_cast<const void*>(bits.data()), {2}, bfloat16), {0x1p-7, -2}));
}

TEST_CASE("the owner of borrowed memory is released after the last use") {
  auto owner = std::make_shared<std::vector<float>>(counting(4));
  const std::weak_ptr<std::vector<float>> watch = owner;
  const Array total = borrow(owner->data(), {4}, {}, owner).sum();
  owner.reset();
  CHECK(!watch.expired());
  CHECK(holds(total, {6}));
  CHECK(watch.expired());
}

TEST_CASE("copy_to writes only its destination, at any alignment") {
  for (const int64_t n : {int64_t{1}, int64_t{37}, 3 * mib + 1}) {
    const std::vector<float> source = counting(n + 3);
    for (const int offset : {1, 3}) {
      CAPTURE(n);
      std::vector<float> memory(n + 8, -1);
      (borrow(source.data() + offset - 1, {n}) + 1).copy_to(std::span(memory).subspan(offset, n));
      CHECK(std::memcmp(&memory[offset], &source[offset], n * sizeof(float)) == 0);
      CHECK(memory[offset - 1] == -1);
      CHECK(memory[offset + n] == -1);
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "copy_to computes straight into the caller's memory") {
  const Array x = uniform({mib});
  std::vector<float> destination(mib);
  const Cost cost = cost_of([&] { (x * 2).copy_to(destination); });
  CHECK(cost.kernels_run == 1);
  CHECK(cost.peak_bytes < mib);
  CHECK(identical(borrow(destination), x * 2));
}

TEST_CASE_FIXTURE(OnCpu, "copy_to is right when the expression borrows the destination") {
  for (const int64_t n : {40, 200'000}) {
    const std::vector<float> original = uniform({n + 1}).to_vector<float>();
    for (std::size_t k = 0; k < rewrites.size(); ++k) {
      for (const int shift : {0, 1}) {
        CAPTURE(k);
        CAPTURE(shift);
        std::vector<float> memory = original;
        const std::span<float> destination = std::span(memory).subspan(shift, n);
        rewrites[k](borrow(memory.data(), {n})).copy_to(destination);
        CHECK(identical(borrow(destination), rewrites[k](borrow(original.data(), {n}))));
      }
    }
  }
}

TEST_CASE("an array that was copied out does not depend on the destination") {
  const Array doubled = array({1.0f, 2.0f}) * 2;
  std::vector<float> destination(2);
  doubled.copy_to(destination);
  destination[0] = 99;
  CHECK(holds(doubled, {2, 4}));
}

TEST_CASE_TEMPLATE("kernels stay inside borrowed memory", T, std::int8_t, float) {
  const OnCpu on_cpu;
  for (const int n : {1, 3, 19, 67}) {
    for (const fuzz::End end : {fuzz::End::front, fuzz::End::back}) {
      const fuzz::GuardedMemory guarded(n * sizeof(T), end);
      const std::span<T> memory(reinterpret_cast<T*>(guarded.data()), n);
      std::ranges::fill(memory, 1);
      const Array x = borrow(memory);
      const double count = n;
      CHECK(holds(x + x.flip(), Values(n, 2)));
      CHECK(holds(x[slice({}, {}, 2)] + 1, Values((n + 1) / 2, 2)));
      CHECK(holds(x[arange(n).eval()], Values(n, 1)));
      CHECK(holds(x[x > 0], Values(n, 1)));
      CHECK(holds(x.sum(), {count}));
      CHECK(holds(x.cumsum().eval()[-1], {count}));
      CHECK(holds(pad(x, {{9, 9}}).eval().sum(), {count}));
      CHECK(holds(roll(x, 1) + 1, Values(n, 2)));

      const Array twos = (x + x).eval();
      (twos + 1)[twos > 0].copy_to(memory);
      CHECK(holds(x, Values(n, 3)));
      (twos * 2).copy_to(memory);
      CHECK(holds(x, Values(n, 4)));
    }
  }
}

TEST_CASE("released memory leaves live arrays alone") {
  const Array x = uniform({mib});
  const Array total = x.sum().eval();
  eval(x + 1);
  const int64_t live = stats().bytes_live;
  release_memory();
  CHECK(stats().bytes_live == live);
  CHECK(identical(x.sum(), total));
}

}  // namespace
}  // namespace weft::test
