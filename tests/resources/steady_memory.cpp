// Whatever the engine remembers has a cap, so a process that runs for ever stops growing.
#include <doctest/doctest.h>

#include <fstream>
#include <sstream>

#include <weft/weft.hpp>

namespace weft::test {
namespace {

using std::int64_t;

constexpr int64_t mib = 1 << 20;

int64_t resident_bytes() {
  int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

/// Of executable memory that no file is behind.
int64_t code_bytes() {
  int64_t total = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t start = 0, end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> start >> dash >> end;
    if (line.find("r-xp 00000000 00:00 0") != std::string::npos) total += end - start;
  }
  return total;
}

TEST_CASE("a million evaluations of varied shapes hold steady memory") {
  const Array source = arange(1 << 16, int32).eval();
  int64_t wrong = 0;
  // Every 40th evaluation has a shape that has never been seen, and the others a recent one.
  const auto run = [&](int first, int end) {
    for (int k = first; k < end; ++k) {
      const int shape = k / 40 + k % 8, rows = 17 + shape % 160, columns = 17 + shape / 160;
      const Array x = source[slice(0, rows * columns)].reshape({rows, columns});
      const Array corner = shape % 2 == 0 ? (x(-1) + k).max() : x(slice(), -1).max() + k;
      if (corner.item<int>() != rows * columns - 1 + k) ++wrong;
    }
  };
  run(0, 300'000);
  const int64_t before = resident_bytes(), live = stats().bytes_live;
  run(300'000, 1'000'000);
  CHECK(wrong == 0);
  CHECK(stats().bytes_live == live);
  CHECK(resident_bytes() - before < 8 * mib);
}

TEST_CASE("results of ever new sizes hold steady memory") {
  const auto run = [](int first, int end) {
    for (int n = first; n < end; ++n) eval(arange(20'000 + n, int32) + 1);
  };
  run(0, 5000);
  const int64_t before = resident_bytes();
  run(5000, 15'000);  // 1.2 GB in all
  CHECK(resident_bytes() - before < 8 * mib);
}

TEST_CASE("ever new kernels hold steady code" * doctest::test_suite("long") * doctest::skip()) {
  const Array x = array(3);
  // The digits of `k` choose the operations.
  const auto run = [&](int first, int end) {
    for (int k = first; k < end; ++k) {
      Array y = x;
      for (int rest = k, place = 0; place < 7; ++place, rest /= 4) {
        y = rest % 4 == 0 ? y + x : rest % 4 == 1 ? y * x : rest % 4 == 2 ? y ^ x : x - y;
      }
      y.eval();
    }
  };
  run(0, 4500);
  const int64_t before = code_bytes();
  reset_stats();
  run(4500, 7000);
  CHECK(stats().kernels_compiled + stats().kernels_loaded == 2500);
  CHECK(before > 4 * mib);
  CHECK(code_bytes() < before + mib);
}

}  // namespace
}  // namespace weft::test
