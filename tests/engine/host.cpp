// Living inside someone else's program: its threads, its forks and its floating-point settings.
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>

#include "target/host.hpp"
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

constexpr int callers = 6;

// Alive at exit, which must still be clean.
Array global;

// Runs `work(caller)` on several threads at once.
void in_parallel(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  for (int caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&work, caller] { CHECK_NOTHROW(work(caller)); });
  }
}

// Whether `work` returns true in a forked child. One that hangs is ended by its own alarm.
bool succeeds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(work() ? 0 : 1);
    } catch (const std::exception&) {
      _exit(2);
    }
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST_CASE("threads build and evaluate on shared inputs") {
  const Array x = arange(100'000).eval();
  in_parallel([&](int caller) {
    for (int64_t round = 0; round < 20; ++round) {
      const int64_t expected = int64_t{4'999'950'000} * caller + 100'000 * round;
      CHECK((x * caller + round).sum().item<int64_t>() == expected);
      CHECK(x.at(array({caller})).add(round).cumsum()[-1].item<int64_t>() == 4'999'950'000 + round);
    }
  });
  CHECK(identical(x, arange(100'000)));
}

TEST_CASE("threads race to evaluate one pending graph") {
  for (int round = 0; round < 50; ++round) {
    // No handle holds the input, so whichever thread is first may write over it.
    const Array shared = (ones({50'000}, int32).eval() + round).at(array({0})).add(5);
    const Array sums = shared.cumsum();
    const Array bad = shared[array({50'000})];
    const int64_t total = int64_t{50'000} * (round + 1) + 5;
    std::barrier start(callers);
    in_parallel([&](int caller) {
      start.arrive_and_wait();
      if (caller % 3 == 0) CHECK(sums.to_vector<int64_t>().back() == total);
      if (caller % 3 == 1) CHECK(shared.sum().item<int64_t>() == total);
      if (caller % 3 == 2) CHECK(error_of([&] { return bad.eval(); }).starts_with("IndexError"));
      CHECK(shared.to_vector<int>()[0] == round + 6);
    });
  }
}

TEST_CASE("an array outlives the thread that built it") {
  Arrays made(callers);
  in_parallel([&](int caller) { made[caller] = array({caller}) * 2 + 1; });
  CHECK(holds(concatenate(made), {1, 3, 5, 7, 9, 11}));
  in_parallel([&](int caller) { made[caller] = Array(); });
  global = arange(1000).eval().cumsum();
  CHECK(holds(global[-1], {499'500}));
}

TEST_CASE("the number of threads may change while others evaluate") {
  const ScopedThreads restore(2);
  const Array x = arange(200'000).eval();
  in_parallel([&](int caller) {
    for (int round = 0; round < 20; ++round) {
      if (caller == 0) set_threads(1 + round % 4);
      CHECK(x.cumsum().eval()[-1].item<int64_t>() == 19'999'900'000);
    }
  });
}

TEST_CASE_FIXTURE(OnCpu, "a child evaluates after a parallel evaluation") {
  const ScopedThreads threads(3);
  const Array x = arange(mib).eval();
  const auto total = x.sum().item<int64_t>();
  const Array pending = x.cumsum();
  CHECK(succeeds_in_child([&] {
    return x.sum().item<int64_t>() == total && pending.span<int64_t>().back() == total &&
           ((x ^ 5) - (x | 3)).max().item<int64_t>() == 4;  // a kernel that is new
  }));
  CHECK(pending.span<int64_t>().back() == total);
}

TEST_CASE_FIXTURE(OnCpu, "a child evaluates although another thread was evaluating at the fork") {
  const Array x = arange(100'000).eval();
  const auto right = [&] { return (x + 1).sum().item<int64_t>() == 5'000'050'000; };
  REQUIRE(right());
  const std::jthread busy([&](const std::stop_token& stop) {
    bool always = true;
    while (!stop.stop_requested()) always = right() && always;
    CHECK(always);
  });
  for (int round = 0; round < 10; ++round) REQUIRE(succeeds_in_child(right));
}

TEST_CASE("the host's floating-point settings change no result, and are left as they were") {
  using Registers = host::FloatRegisters;
  const auto compute = [](const Array& x) {
    const Arrays results{x * 1e-40, (x * 1e-30 * 1e-10).sum(), x / 3, (x * -100).exp(),
                         (x * 1e-40).sort()};
    eval(results);
    return results;
  };
  const Registers original = Registers::read();
  for (const int n : {19, 200'000}) {
    const Array x = uniform({n});
    const Arrays expected = compute(x);
    CHECK(expected[1].item<double>() > 0);
    for (const auto mode : {original.mode | Registers::flush_to_zero, original.mode}) {
      Registers{mode, original.flags}.write();
      const Arrays results = compute(x);
      const Registers after = Registers::read();
      original.write();
      CHECK(after.mode == mode);
      for (std::size_t k = 0; k < results.size(); ++k) CHECK(identical(results[k], expected[k]));
    }
  }
}

}  // namespace
}  // namespace weft::test
