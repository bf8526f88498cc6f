// Random programs in loops whose slices move and change their extents. Such a loop soon gets plans
// with variables. Each step must give the bits of `compile`, which plans for those very numbers.
#include <array>
#include <functional>
#include <random>

#include "tests/engine/probes.hpp"
#include "tests/fuzz/loops/seeds.hpp"

namespace weft::test {
namespace {

/// What changes from one step to the next.
struct Window {
  int64_t rows, columns, top, left, shift;
};

/// From arrays of the window's shape, and the array that they are cut from, to another such.
using Move =
    std::function<Array(const Array& x, const Array& y, const Array& whole, const Window& w)>;

constexpr int64_t height = 70, width = 2600;

Array cut(const Array& whole, const Window& w) {
  return whole(slice(w.top, w.top + w.rows), slice(w.left, w.left + w.columns));
}

Array spread(const Array& x, const Window& w) { return broadcast_to(x, {w.rows, w.columns}); }

std::vector<Move> every_move() {
#define MOVE(...)                                                      \
  []([[maybe_unused]] const Array& x, [[maybe_unused]] const Array& y, \
     [[maybe_unused]] const Array& whole,                              \
     [[maybe_unused]] const Window& w) { return __VA_ARGS__; }
  return {
      MOVE(x * y - 0.25),
      MOVE(where(x > y, x, sin(y))),
      MOVE(x + whole(slice(0, w.rows), slice(-w.columns, {}))),
      MOVE(x - whole(w.top, slice(w.shift, w.shift + w.columns))),
      MOVE(x * whole(slice(0, w.rows), w.left, newaxis)),
      MOVE(x + flip(y, 1)),
      MOVE(flip(x, 0)),
      MOVE(roll(x, w.shift, 1) + y),
      MOVE(roll(x, -w.shift)),
      MOVE(x.transpose().reshape({w.rows, w.columns})),
      MOVE(x - y.mean(1, keepdims)),
      MOVE(spread(x.sum(0), w)),
      MOVE(spread(x.sum(1, keepdims), w)),
      MOVE(y / (1 + abs(x).sum())),
      MOVE(x * y.max(0) + x.argmax(1, keepdims).astype(float32)),
      MOVE(x.cumsum(1)),
      MOVE(x.cumsum(0) - y),
      MOVE(x.flatten().cumsum().reshape({w.rows, w.columns})),
      MOVE(concatenate({x, y}, 1)(slice(),
                                  slice(w.shift % w.columns, w.shift % w.columns + w.columns))),
      MOVE(concatenate({x(slice(w.rows / 2, {})), y(slice(0, w.rows / 2))})),
      MOVE(concatenate({x, y, x, y, x}, 1)(slice(), slice({}, {}, 5))),
      MOVE(tile(x, {2, 1})(slice(1, {}, 2))),
      MOVE(x(slice(), (arange(w.columns) * 7 + w.shift) % w.columns)),
      MOVE(x.at(slice(), arange(w.columns) / 3 > 1).set(0.5)),
      MOVE(x.at(arange(w.rows) % 3 % w.rows).add(y)),
      MOVE(x.at(slice(), slice(w.columns / 3, {}))
               .set(y(slice(), slice(0, w.columns - w.columns / 3)))),
      MOVE(x.at(w.rows - 1).add(x[0])),
      MOVE(cut(whole.at(slice(w.top, w.top + w.rows), slice(w.shift, w.shift + w.columns)).set(x),
               w)),
      MOVE(spread(zeros({5}, float32).at(arange(x.size()) % 5).add(x.flatten())[w.shift % 5], w)),
      MOVE(x.sort(1)),
      MOVE(x + arange(w.left, w.left + w.columns).astype(float32)),
      MOVE(x + searchsorted(arange(w.shift + 1).astype(float32), y).astype(float32)),
      MOVE(x * random::uniform(random::key(1), x.shape(), float32)),
  };
#undef MOVE
}

void run_loop(std::uint64_t seed) {
  static const std::vector<Move> moves = every_move();
  static const Array whole = uniform({height, width});
  std::mt19937_64 dice(seed);
  const auto roll = [&](int64_t count) { return static_cast<int64_t>(dice() % count); };
  std::vector<std::array<int64_t, 3>> steps(1 + roll(5));
  for (int64_t count = 0; auto& [move, x, y] : steps)
    move = roll(std::ssize(moves)), x = count, y = roll(++count);

  // Each number stays, creeps or leaps, from a start that is often near some threshold.
  const auto some = [&](int64_t most) { return 1 + roll(roll(3) == 0 ? most : 20); };
  Window w{some(35), some(2200), roll(3), roll(3), roll(20)};
  const std::array manners{roll(3), roll(3), roll(3), roll(3), roll(3)};
  const auto next = [&](int64_t now, int which, int64_t most) {
    return manners[which] == 0 ? now : manners[which] == 1 ? now % most + 1 : some(most);
  };
  for (int round = 0; round < 16; ++round) {
    const auto f = [&](const Array& from) {
      Arrays values{cut(from, w)};
      for (const auto& [move, x, y] : steps)
        values.push_back(moves[move](values[x], values[y], from, w));
      return values.back();
    };
    INFO("seed ", seed, ", round ", round);
    REQUIRE(identical(f(whole).eval(), compile(f)(whole)));
    w = {next(w.rows, 0, 35), next(w.columns, 1, 2200), next(w.top, 2, 35), next(w.left, 3, 300),
         next(w.shift, 4, 300)};
  }
}

TEST_CASE_FIXTURE(OnCpu, "loops with moving slices give the bits of plans for each step") {
  for (const std::uint64_t seed : loop_seeds(20)) run_loop(seed);
}

}  // namespace
}  // namespace weft::test
