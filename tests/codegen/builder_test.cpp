#include "codegen/llvm/builder/builder.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include <doctest/doctest.h>
#include <weft/error.hpp>

#include "tests/codegen/harness.hpp"

namespace weft::test {
namespace {

using codegen::Builder;
using codegen::Pointer;
using codegen::Value;
using codegen::Variable;
using Numbers = std::vector<std::int64_t>;

/// Checks, at each target, the lanes of the values that `emit` makes from the int64s in `input`.
void check_lanes(const Numbers& input, const Numbers& expected,
                 const std::function<std::vector<Value>(Builder&, Pointer)>& emit) {
  for (const CpuTarget& target : cpu_targets) {
    CAPTURE(target.name);
    int count = 0;
    const Function function(target, [&](Builder& builder) {
      for (const Value& value : emit(builder, address_at(builder, 0, int64))) {
        (address_at(builder, 1, int64) + count).store(convert(value, int64));
        count += value.type.lanes;
      }
    });
    if (!can_run(target)) continue;
    Numbers output(count);
    function({input.data(), output.data()});
    CHECK(output == expected);
  }
}

/// A page that is followed by one that faults.
class GuardedPage {
 public:
  GuardedPage() {
    REQUIRE(start_ != MAP_FAILED);
    REQUIRE(mprotect(end(), size_, PROT_NONE) == 0);
  }
  ~GuardedPage() { munmap(start_, 2 * size_); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;

  std::uint8_t* end() const { return static_cast<std::uint8_t*>(start_) + size_; }

 private:
  std::size_t size_ = sysconf(_SC_PAGESIZE);
  void* start_ =
      mmap(nullptr, 2 * size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

TEST_CASE("constants and identities fold as they are built") {
  Builder builder(x86_64_v3);
  std::int64_t number = 0;
  CHECK(is_constant((builder.index(6) * 7 - 2) / 4, &number));
  CHECK(number == 10);
  CHECK(is_constant(bitcast(builder.constant({float16}, 1.5), uint16), &number));
  CHECK(number == 0x3E00);

  const Value x = builder.argument().as(int32).load(4);
  const Value mask = x > 0;
  const Value yes = builder.constant({bool_}, true);
  for (const Value same : {x + 0, 0 + x, x * 1, x >> 0, select(yes, x, 5), select(~yes, 5, x)}) {
    CHECK(same.raw == x.raw);
  }
  CHECK((mask & yes).raw == mask.raw);
  const Value real = convert(x, float32);
  CHECK((real + 0).raw != real.raw);  // -0 + 0 is +0

  int taken = 0;
  builder.branch(yes, [&] { taken += 1; }, [&] { taken += 10; });
  builder.when(~yes, [&] { taken += 100; });
  builder.loop(3, 3, [&](Value) { taken += 1000; });
  CHECK(taken == 1);
}

TEST_CASE("misuse is an InternalError") {
  Builder builder(x86_64_v3);
  const Pointer memory = builder.argument().as(int32);
  const Value x = memory.load(4);
  const Value half = memory.as(float16).load();
  CHECK_THROWS_AS(x + builder.index(1), InternalError);
  CHECK_THROWS_AS(x + memory.load(8), InternalError);
  CHECK_THROWS_AS(x * 0.5, InternalError);
  CHECK_THROWS_AS(half + half, InternalError);
  CHECK_THROWS_AS(select(x, x, x), InternalError);
  CHECK_THROWS_AS(bitcast(x, float64), InternalError);
  CHECK_THROWS_AS(slice(x, 2, 3), InternalError);
  CHECK_THROWS_AS(extract(x, 4), InternalError);
  CHECK_THROWS_AS(memory.as(float32).store(x), InternalError);
  CHECK_THROWS_AS(Variable(x).set(half), InternalError);
  CHECK_THROWS_AS(builder.when(x > 0, [] {}), InternalError);
  CHECK_THROWS_AS(builder.intrinsic("llvm.ctpop", {x.type}, x.type, {half}), InternalError);
}

TEST_CASE("loops and branches carry variables") {
  check_lanes({10, 27}, {1 + 4 + 7, 0, 111, 1, 0, 1, 0}, [](Builder& builder, Pointer in) {
    const Variable sum(builder.index(0));
    builder.loop(1, in.load(), 3, [&](Value i) { sum.set(sum.get() + i); });
    const Variable never(builder.index(0));
    builder.loop(in.load(), 10, [&](Value) { never.set(builder.index(1)); });

    const Variable n((in + 1).load());
    const Variable steps(builder.index(0));
    const Variable flags(builder.lane_numbers({int32, 4}) % 2 == 1);
    builder.repeat_while([&] { return n.get() != 1; },
                         [&] {
                           builder.branch(
                               n.get() % 2 == 0, [&] { n.set(n.get() / 2); },
                               [&] { n.set(n.get() * 3 + 1); }, codegen::Likely::yes);
                           steps.set(steps.get() + 1);
                           flags.set(~flags.get());
                         });
    return std::vector{sum.get(), never.get(), steps.get(), flags.get()};
  });
}

TEST_CASE("lanes move as asked, in any number") {
  const Numbers input{1, 2, 3, 4, 5, 6, 7};
  check_lanes(input, {3, 2, 1, 3, 4, 5, 6, 7, 6, 1, 1, 2, 1}, [](Builder&, Pointer in) {
    const std::array scalars{(in + 1).load(), in.load()};
    return std::vector{reverse(in.load(3)), slice(in.load(7), 2, 5),
                       shuffle(in.load(3), (in + 3).load(3), std::vector{5, 0, 0}),
                       concatenate(scalars)};
  });
  check_lanes(input, {2, 1, 7, 3, 0b11100, 1, 0, 1, 0, 1}, [](Builder&, Pointer in) {
    const Value one = in.load();
    return std::vector{extract(in.load(4), one), insert(in.load(3), one, (in + 6).load()),
                       to_bits(in.load(5) > 2),  any(in.load(3) > 2),
                       any(in.load(3) > 3),      from_bits(convert((in + 4).load(), uint64), 3)};
  });
}

TEST_CASE("multiply_high agrees between scalars and vectors") {
  check_lanes({-1, std::int64_t{3} << 40}, {-2, 9 << 16, -2, 9 << 16}, [](Builder&, Pointer in) {
    const Value x = in.as(uint64).load(2);
    return std::vector{multiply_high(x, x), multiply_high(extract(x, 0), extract(x, 0)),
                       multiply_high(extract(x, 1), extract(x, 1))};
  });
}

TEST_CASE("tables are shared and aligned, and a large frame works") {
  check_lanes({2}, {30, 0, 7}, [](Builder& builder, Pointer in) {
    const std::array<std::uint8_t, 3> bytes{10, 20, 30};
    builder.table(std::span(bytes).first(1));
    const Pointer table = builder.table(bytes);
    CHECK(builder.table(bytes).raw == table.raw);
    const Pointer room = builder.stack(int64, 20'000);
    builder.loop(0, 20'000, [&](Value i) { (room + i).store(i + 5); });
    // Adding a number from memory hides the alignment that LLVM assumes.
    return std::vector{(table + in.load()).load(), ((table + in.load()).address() - 2) % 64,
                       (room + in.load()).load()};
  });
}

TEST_CASE("streams, prefetches and atomic maxima reach memory") {
  check_lanes({4, 9, 2, 0}, {9, 9, 2, 0, 1}, [](Builder& builder, Pointer in) {
    const Pointer room = builder.stack(uint64, 16);
    (in + 1'000'000).prefetch();
    room.stream(concatenate(std::vector(4, in.as(uint64).load(4))));
    builder.fence_streams();
    room.atomic_max((room + 1).load());
    (room + 1).atomic_max((room + 2).load());
    return std::vector{room.load(4), in.as(bool_).load()};
  });
}

void check_partial_access(CpuTarget target, DType dtype, int lanes) {
  CAPTURE(target.name);
  CAPTURE(lanes);
  constexpr int known_count = 1;
  const Function function(target, [&](Builder& builder) {
    const auto move = [&](Value count) {
      const Value value = address_at(builder, 1, dtype).load_first(lanes, count);
      address_at(builder, 2, dtype).store(value);
      address_at(builder, 3, dtype).store_first(value, count);
    };
    const Value count = address_at(builder, 0, int64).load();
    builder.branch(
        count == known_count, [&] { move(builder.index(known_count)); }, [&] { move(count); });
  });
  if (!can_run(target)) return;

  const GuardedPage from;
  const GuardedPage to;
  for (std::int64_t count = 0; count <= lanes; ++count) {
    const std::int64_t bytes = count * itemsize(dtype);
    std::vector<std::uint8_t> expected(std::size_t{1} * lanes * itemsize(dtype));
    std::iota(expected.begin(), expected.begin() + bytes, 1);
    std::copy_n(expected.begin(), bytes, from.end() - bytes);
    if (dtype == bool_) std::fill_n(expected.begin(), bytes, 1);

    std::vector<std::uint8_t> whole(expected.size(), 0xFF);
    function({&count, from.end() - bytes, whole.data(), to.end() - bytes});
    CHECK(whole == expected);
    CHECK(std::equal(to.end() - bytes, to.end(), expected.begin()));
  }
}

TEST_CASE("partial loads and stores touch nothing past their count") {
  for (const CpuTarget& target : cpu_targets) {
    for (const DType dtype : {bool_, float16, float32, int64}) {
      for (const int lanes : {1, 3, 16}) check_partial_access(target, dtype, lanes);
    }
  }
}

}  // namespace
}  // namespace weft::test
