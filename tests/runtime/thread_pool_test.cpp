#include "runtime/threads/thread_pool.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>
#include <thread>
#include <vector>

#include <doctest/doctest.h>
#include <weft/error.hpp>

#include "runtime/system/cpu.hpp"
#include "tests/child_process.hpp"

namespace weft::runtime {
namespace {

using namespace std::chrono_literals;

/// Makes every worker run, by holding each until all have come. Counts those for which `check`
/// holds.
int count_workers(int workers, const std::function<bool(int)>& check) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  std::atomic<int> arrived = 0, passed = 0;
  run_workers(workers, [&](int worker) {
    ++arrived;
    while (arrived < workers && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(50us);
    }
    passed += check(worker);
  });
  return passed;
}

bool shares_out_tasks(int workers) {
  std::array<int, 64> done{};
  std::array<int, 8> calls{};
  std::atomic<std::size_t> next = 0;
  run_workers(workers, [&](int worker) {
    ++calls[worker];
    for (std::size_t task; (task = next++) < done.size();) ++done[task];
  });
  bool right = calls[0] == 1;
  for (int worker = 1; worker < 8; ++worker) right &= calls[worker] <= int{worker < workers};
  for (const int times : done) right &= times == 1;
  return right;
}

TEST_CASE("worker 0 is the caller, and the others are threads that it waits for") {
  const auto caller = std::this_thread::get_id();
  CHECK(count_workers(5, [&](int worker) {
          if (worker > 0) std::this_thread::sleep_for(3ms);
          return (std::this_thread::get_id() == caller) == (worker == 0);
        }) == 5);
}

TEST_CASE("many host threads use the pool at once, whether its threads spin or sleep") {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> hosts;
  for (int host = 0; host < 3; ++host) {
    hosts.emplace_back([&] {
      for (int round = 0; round < 3000; ++round) {
        wrong += !shares_out_tasks(1 + round % 6);
        if (round % 10 == 0) std::this_thread::sleep_for(round % 300 * 1us);
      }
    });
  }
  for (std::thread& host : hosts) host.join();
  CHECK(wrong == 0);
}

TEST_CASE("a worker may itself call run_workers") {
  CHECK(count_workers(3, [](int) { return shares_out_tasks(4); }) == 3);
}

TEST_CASE("idle threads use no processor time") {
  REQUIRE(count_workers(4, [](int) { return true; }) == 4);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);
}

TEST_CASE("a forked child starts threads of its own, with the default float mode and no signals") {
  REQUIRE(count_workers(3, [](int) { return true; }) == 3);
  CHECK(test::holds_in_child([] {
    using Registers = host::FloatRegisters;
    constexpr Registers flushing{Registers::ieee_mode | Registers::flush_to_zero, 0};
    flushing.write();
    const int passed = count_workers(4, [](int worker) {
      sigset_t blocked;
      pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
      return Registers::read().mode == Registers::ieee_mode &&
             sigismember(&blocked, SIGUSR1) == (worker > 0);
    });
    return passed == 4 && Registers::read() == flushing;
  }));
}

TEST_CASE("the thread count can be set, within limits") {
  const int before = thread_count();
  set_thread_count(7);
  CHECK_THROWS_AS(set_thread_count(0), ValueError);
  CHECK_THROWS_AS(set_thread_count(100'000), ValueError);
  CHECK(thread_count() == 7);
  set_thread_count(before);
}

}  // namespace
}  // namespace weft::runtime
