// What the whole programs share. Each is written line by line as in the Python file of its name.
#pragma once

#include <map>
#include <string>

#include <weft/weft.hpp>

namespace loops {

using namespace weft;

/// A program makes its inputs, calls `start`, and gives its result.
using Programs = std::map<std::string, Array (*)(int n, int steps)>;

Programs stencils();
Programs sweeps();
Programs triangular();
Programs iterations();

namespace staged {

Programs stencils();
Programs sweeps();
Programs triangular();
Programs iterations();

/// `fori_loop`, for a step that has no use for its number.
template <class State>
State repeat(int steps, const auto& step, State state) {
  return fori_loop(
      0, steps, [&](const Array& /*t*/, State x) { return step(std::move(x)); }, std::move(state));
}

struct Two {
  Array a, b;
};
struct Three {
  Array a, b, c;
};

}  // namespace staged

/// Noise between 0.1 and 0.9, as in inputs.py.
Array data(const Shape& shape, int seed = 1);

/// A symmetric, positive definite matrix.
Array dominant(int n);

/// Starts the clock and the counts. Inputs must have been evaluated.
void start();

inline bool stepwise = false;

template <class... State>
void step_done(const State&... state) {
  if (stepwise) eval(state...);
}

inline constexpr Slice all = slice(), inner = slice(1, -1), before = slice({}, -2),
                       after = slice(2, {}), head = slice({}, -1), tail = slice(1, {});

}  // namespace loops
