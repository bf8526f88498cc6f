#include "runtime/memory/buffer.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <fstream>
#include <set>
#include <thread>
#include <vector>

#include <doctest/doctest.h>
#include <weft/error.hpp>

#include "runtime/system/counters.hpp"
#include "tests/child_process.hpp"

namespace weft::runtime {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

std::uintptr_t address(const Buffer& buffer) {
  return reinterpret_cast<std::uintptr_t>(buffer.data());
}

std::size_t mapped_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

TEST_CASE("buffers on both sides of every size class are aligned and do not overlap") {
  for (int round = 0; round < 2; ++round) {  // from the system, then from the pool
    std::deque<Buffer> buffers;
    buffers.emplace_back(0);
    for (std::size_t step = 16; step <= mebibyte / 2; step *= 2) {
      for (std::size_t steps = 4; steps < 8; ++steps) {
        for (const std::size_t bytes : {steps * step, steps * step + 1}) {
          std::memset(buffers.emplace_back(bytes).data(), static_cast<int>(bytes % 251), bytes);
        }
      }
    }
    for (const Buffer& buffer : buffers) {
      const std::vector expected(buffer.bytes() + 1, static_cast<char>(buffer.bytes() % 251));
      CHECK(address(buffer) % 64 == 0);
      CHECK(std::memcmp(buffer.data(), expected.data(), buffer.bytes()) == 0);
    }
  }
}

TEST_CASE("a freed block serves the next buffer of a similar size") {
  for (const std::size_t bytes : {std::size_t{4096}, 8 * mebibyte}) {
    const std::uintptr_t first = address(Buffer(bytes));
    CHECK(address(Buffer(bytes - bytes / 16)) == first);
  }
}

TEST_CASE("large buffers start in different cache sets") {
  std::deque<Buffer> buffers;
  std::set<std::uintptr_t> offsets;
  release_pool();
  for (int i = 0; i < 8; ++i) offsets.insert(address(buffers.emplace_back(4 * mebibyte)) % 4096);
  CHECK(offsets.size() == 8);
}

TEST_CASE("the counters follow what was asked for, and leave out borrowed memory") {
  const std::int64_t before = counters.bytes_peak = counters.bytes_live.load();
  auto owner = std::make_shared<double>();
  {
    const Buffer a(1000), b(1), borrowed(owner.get(), 8, owner);
    CHECK(counters.bytes_live == before + 1001);
    CHECK(owner.use_count() == 2);
  }
  CHECK(counters.bytes_live == before);
  CHECK(counters.bytes_peak == before + 1001);
  CHECK(owner.use_count() == 1);
}

TEST_CASE("the idle pool stays under its cap, and can be released") {
  release_pool();
  const std::size_t before = mapped_bytes();
  {
    std::deque<Buffer> buffers;  // untouched, so they take addresses but no memory
    for (int i = 0; i < 80; ++i) buffers.emplace_back(64 * mebibyte);
  }
  CHECK(mapped_bytes() > before + 60 * mebibyte);
  CHECK(mapped_bytes() < before + 4200 * mebibyte);
  release_pool();
  CHECK(mapped_bytes() < before + 60 * mebibyte);
}

TEST_CASE("an impossible size is OutOfMemory") {
  const std::int64_t before = counters.bytes_live;
  CHECK_THROWS_WITH_AS(Buffer(std::size_t{1} << 56), doctest::Contains("72057594037927936 bytes"),
                       OutOfMemory);
  CHECK_THROWS_AS(Buffer(~std::size_t{0}), OutOfMemory);
  CHECK(counters.bytes_live == before);
}

TEST_CASE("the pool is given up before an allocation fails") {
  CHECK(test::holds_in_child([] {
    release_pool();
    const rlim_t bytes = mapped_bytes() + 100 * mebibyte;
    const rlimit limit{bytes, bytes};
    if (setrlimit(RLIMIT_AS, &limit) != 0 || !Buffer(64 * mebibyte).data()) return false;
    return Buffer(80 * mebibyte).data() != nullptr;
  }));
}

TEST_CASE("threads allocate at once, and a child forked meanwhile can too") {
  std::atomic<bool> stop = false, clashed = false;
  std::vector<std::thread> threads;
  for (int id = 0; id < 3; ++id) {
    threads.emplace_back([&, mark = static_cast<std::byte>(id)] {
      for (std::size_t i = 0; !stop; ++i) {
        const Buffer buffer(1 + i % 300);
        std::fill_n(buffer.data(), buffer.bytes(), mark);
        if (buffer.data()[0] != mark) clashed = true;
      }
    });
  }
  for (int i = 0; i < 20; ++i) CHECK(test::holds_in_child([] { return Buffer(100).data(); }));
  stop = true;
  for (std::thread& thread : threads) thread.join();
  CHECK(!clashed);
}

}  // namespace
}  // namespace weft::runtime
