// Fails each allocation of an evaluation in turn. The evaluation either succeeds or raises
// OutOfMemory, and afterwards every array that the program holds has its right value.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <thread>

#include <weft/weft.hpp>

#include "tests/child_process.hpp"
#include "tests/resources/shortage.hpp"

namespace weft::test {
namespace {

/// Pending arrays, some of which overwrite their inputs, and the values that they must come to.
struct Scene {
  void add(const Array& x, std::vector<int> values) {
    arrays.push_back(x);
    expected.push_back(std::move(values));
  }

  /// No values stand for an IndexError.
  bool is_right() const {
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      try {
        if (arrays[k].to_vector<int>() != expected[k]) return false;
      } catch (const IndexError&) {
        if (!expected[k].empty()) return false;
      }
    }
    return true;
  }

  Arrays arrays;
  std::vector<std::vector<int>> expected;
};

Scene update_beside_a_bad_index() {
  Scene scene;
  scene.add(array({1, 2, 3}) * 2, {2, 4, 6});
  scene.add(array({1, 2})[array({7})], {});
  return scene;
}

Scene many_kernels() {
  Scene scene = update_beside_a_bad_index();
  const Array held = array({3, 1, 2});
  scene.add(held, {3, 1, 2});
  scene.add(array({1, 2, 3}).at(array({0, 0, 2})).add(held), {5, 2, 5});
  scene.add(held.sort().cumsum() - held.max(), {-2, 0, 3});
  scene.add(arange(400'000).sum() % 1001, {static_cast<int>(200'000L * 399'999 % 1001)});
  // Too many nodes for the room that an evaluation has on the stack.
  Array chain = array({0, 10});
  for (int step = 0; step < 60; ++step) chain = chain + 1;
  scene.add(chain, {60, 70});
  return scene;
}

enum class Outcome : std::uint8_t { wrong, survived, untouched };

using Action = void(const Arrays&);

void together(const Arrays& arrays) { eval(arrays); }

void copy_out(const Arrays& arrays) {
  int destination[3];
  arrays[0].copy_to(destination);
}

Outcome attempt(Scene (*make)(), Action* action, std::int64_t first, bool lasting) {
  const std::int64_t live = stats().bytes_live;
  {
    const Scene scene = make();
    try {
      const Shortage shortage(first, lasting);
      action(scene.arrays);
    } catch (const OutOfMemory&) {
    } catch (const IndexError&) {
    }
    if (!scene.is_right()) return Outcome::wrong;
  }
  if (stats().bytes_live != live) return Outcome::wrong;
  return Shortage::has_struck() ? Outcome::survived : Outcome::untouched;
}

/// The child has to start the engine, plan, and read its kernels from disk.
Outcome attempt_in_child(std::int64_t first, bool lasting) {
  static auto* const outcome = static_cast<Outcome*>(
      mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  *outcome = Outcome::wrong;
  holds_in_child([&] {
    *outcome = attempt(update_beside_a_bad_index, together, first, lasting);
    return true;
  });
  return *outcome;
}

void check_every_allocation(const std::function<Outcome(std::int64_t, bool)>& run) {
  REQUIRE(run(INT64_MAX, false) == Outcome::untouched);  // compiles the kernels
  for (const bool lasting : {false, true}) {
    std::int64_t first = 0;
    Outcome outcome{};
    while ((outcome = run(first, lasting)) == Outcome::survived) ++first;
    CAPTURE(lasting);
    CAPTURE(first);
    CHECK(outcome == Outcome::untouched);
    CHECK(first > 0);
  }
}

TEST_CASE("any allocation of a process's first evaluation may fail") {
  check_every_allocation(attempt_in_child);
}

TEST_CASE("any allocation of a loop with no eval may fail") {
  // A new thread has yet to find the loop.
  check_every_allocation([](std::int64_t first, bool /*lasting*/) {
    Array x = array({0., 1.});
    std::jthread([&] {
      const Shortage shortage(first, false);
      for (int done = 0; done < 80;) {
        try {
          x = x + 1, ++done;
        } catch (const std::exception&) {
        }
      }
    }).join();
    if (x.to_vector<int>() != std::vector{80, 81}) return Outcome::wrong;
    return Shortage::has_struck() ? Outcome::survived : Outcome::untouched;
  });
}

/// So that the next process has to compile.
void empty_the_cache() {
  for (const auto& entry : std::filesystem::directory_iterator(cache::directory())) {
    if (entry.path().extension() == ".kernel") std::filesystem::remove(entry);
  }
}

TEST_CASE("the address space may run out at any point of the first compilation") {
  // The compiler module takes about 30 MiB, and a thread to compile on 64.
  for (const std::int64_t megabytes : {0, 1, 29, 30, 31, 32, 95, 97, 129, 161, 165, 300}) {
    CAPTURE(megabytes);
    empty_the_cache();
    CHECK(holds_in_child([&] {
      const Scene scene = update_beside_a_bad_index();
      try {
        const AddressLimit limit(megabytes << 20);
        eval(scene.arrays);
      } catch (const OutOfMemory&) {
      } catch (const IndexError&) {
      }
      return scene.is_right();
    }));
  }
}

TEST_CASE("any allocation of a warm evaluation may fail") {
  for (Scene (*const make)() : {update_beside_a_bad_index, many_kernels}) {
    for (Action* const action : {together, copy_out}) {
      check_every_allocation(
          [&](std::int64_t first, bool lasting) { return attempt(make, action, first, lasting); });
    }
  }
}

TEST_CASE("an evaluation that the system refuses a buffer overwrites nothing") {
  CHECK(holds_in_child([] {
    constexpr int n = 1 << 24;
    const auto pending = [] { return Arrays{array({1, 2}) * 2, arange(n).cumsum()}; };
    eval(pending());
    release_memory();

    const Arrays arrays = pending();
    try {
      const AddressLimit limit(n);
      eval(arrays);
      return false;
    } catch (const OutOfMemory&) {
    }
    eval(arrays);
    return arrays[0].to_vector<int>() == std::vector{2, 4} && arrays[1][3].item<int>() == 6;
  }));
}

}  // namespace
}  // namespace weft::test
