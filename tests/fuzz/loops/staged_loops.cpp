// Random programs of loops, branches, `vmap` and slices with traced bounds, under a random
// transform. The oracle is the same program with C++'s own loops and branches, evaluated statement
// by statement.
#include <cmath>

#include "tests/engine/probes.hpp"
#include "tests/fuzz/dice.hpp"
#include "tests/fuzz/loops/seeds.hpp"

namespace weft::test {
namespace {

using fuzz::Dice;

/// Two matrices, a vector for each of their axes, a number, and a whole number from 0 to 6.
struct State {
  Array a, b, row, column, x, k;
};

/// The same loops and branches, staged or plain.
struct Control {
  template <class S>
  S repeat(const Operand& from, const Operand& to, const auto& body, S s) const {
    if (staged) return fori_loop(from, to, body, s);
    for (auto i = value_of(from); i < value_of(to); ++i) s = body(array(i), s);
    return s;
  }

  template <class S>
  S until(const auto& goes_on, const auto& body, S s) const {
    if (staged) return while_loop(goes_on, body, s);
    while (goes_on(s).template item<bool>()) s = body(s);
    return s;
  }

  State choose(const Array& holds, const auto& yes, const auto& no, const State& s) const {
    return staged ? cond(holds, yes, no, s) : holds.item<bool>() ? yes(s) : no(s);
  }

  std::pair<Array, Array> along(const auto& body, Array carry, const Array& xs,
                                Direction direction) const {
    if (staged) return scan(body, carry, xs, direction);
    Arrays ys(xs.shape(0));
    for (int64_t done = 0; done < xs.shape(0); ++done) {
      const int64_t i = direction == Direction::forward ? done : xs.shape(0) - 1 - done;
      std::tie(carry, ys[i]) = body(carry, xs[i]);
      eval(carry, ys[i]);
    }
    return {carry, stack(ys)};
  }

  Arrays each(const auto& f, const Arrays& xs) const {
    if (staged) return vmap(f)(xs);
    std::vector<Arrays> results;
    for (int64_t i = 0; i < xs[0].shape(0); ++i) {
      Arrays one;
      for (const Array& x : xs) one.push_back(x[i]);
      const Arrays ys = f(one);
      results.resize(ys.size());
      for (std::size_t k = 0; k < ys.size(); ++k) results[k].push_back(ys[k]);
    }
    Arrays stacked;
    for (const Arrays& ys : results) stacked.push_back(stack(ys));
    return stacked;
  }

  static int64_t value_of(const Operand& x) { return (x + 0).item<int64_t>(); }

  bool staged;
};

struct Context {
  Control control;
  State given;  ///< which the statements capture
  Array i;      ///< a counter, from 0 to n - 1
};
using Statement = std::function<void(const Context&, State&)>;
using Block = std::function<State(const Context&, State)>;

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : dice(seed) {
    n = dice.one_of<int64_t>({2, 3, 4, 5, 5, 7, 19});
    m = dice.one_of<int64_t>({2, 3, 4, 6, 17, 17, 40, 150});
  }

  Statement loop(int depth) {
    const Block body = block(depth + 1);
    const int kind = dice.below(depth == 0 ? 7 : 10), first = dice.below(2);
    text += fmt::format(" }}{}", kind);
    const int64_t end = std::min<int64_t>(n, depth == 0 ? n : 3);
    return [=](const Context& c, State& s) {
      const auto step = [&](const Array& i, const State& from) {
        return body({c.control, c.given, i}, from);
      };
      const auto counted = [&](const std::pair<Array, State>& x) {
        return std::pair(x.first + 1, step(x.first, x.second));
      };
      const auto is_short = [&](const std::pair<Array, State>& x) {
        return x.first < minimum(x.second.k, end);
      };
      const auto taken = [&](const State& from) { return step(c.i, from); };
      if (kind < 4) s = c.control.repeat(first, end, step, s);
      if (kind == 4) s = c.control.repeat(minimum(s.k, first), minimum(s.k, end), step, s);
      if (kind == 5 || kind == 6)
        s = c.control.until(is_short, counted, std::pair(array(int64_t{0}), s)).second;
      if (kind == 7) s = c.control.repeat(maximum(c.i - 2, 0), c.i, step, s);
      if (kind == 8)
        s = c.control.choose((c.i + s.k) % 2 == 0, taken, [](const State& from) { return from; },
                             s);
      if (kind == 9)
        s = c.control.choose(
            s.x > 0.3, taken, [](State from) { return from.row = from.row * 0.5, from; }, s);
    };
  }

  Dice dice;
  int64_t n, m;
  std::string text;

 private:
  Block block(int depth) {
    text += " {";
    std::vector<Statement> statements;
    // Some families leave the columns, or the rows, independent of each other.
    const int family = dice.below(5);
    for (int count = 1 + dice.below(3); count > 0; --count) {
      const bool nests = depth < 3 && dice.chance(depth == 1 ? 15 : 8);
      statements.push_back(nests ? loop(depth)
                                 : statement(dice.chance(85) ? family : dice.below(5)));
    }
    return [=](const Context& c, State s) {
      for (const Statement& statement : statements) {
        statement(c, s);
        if (!c.control.staged) eval(s.a, s.b, s.row, s.column, s.x, s.k);
      }
      return s;
    };
  }

  Statement statement(int family) {
    const int kind = dice.below(9), variant = dice.below(4);
    text += fmt::format(" {}.{}.{}", family, kind, variant);
    return [=, rows = n, columns = m](const Context& c, State& s) {
      const Array& i = c.i;
      const Array j = variant == 0   ? i
                      : variant == 1 ? i - 1
                      : variant == 2 ? (3 * i + 1) % rows
                                     : s.k % rows;
      const Place at{j, variant == 3 ? s.k % columns : (i + variant) % columns, variant};
      std::array{by_columns, by_rows, coupled, with_lengths, with_inner_loops}[family](kind, at, c,
                                                                                       s);
    };
  }

  struct Place {
    Array row, column;
    int variant;
  };

  static void by_columns(int kind, const Place& at, const Context& c, State& s) {
    const Slice inner = slice(1, {});
    if (kind == 0) s.row = sin(s.row + c.given.row * c.i);
    if (kind == 1) s.a = s.a.at(c.i).set(0.5 * s.a[at.row] + c.given.a[c.i] * s.row);
    if (kind == 2) s.b = s.b.at(at.row).add(0.25 * tanh(s.b[c.i] * s.a[c.i]));
    if (kind == 3) s.row = where(s.row > 0.4, s.row * c.given.x, s.a[at.row] + 0.1);
    if (kind == 4)
      s.a = s.a.at(at.row, inner).set(0.5 * s.a(c.i, inner) + c.given.row(slice({}, -1)));
    if (kind == 5) s.x = 0.9 * s.x + 0.1, s.row = s.row * s.x;
    if (kind == 6) s.k = (s.k * 3 + c.i) % 7;
    if (kind == 7) std::swap(s.a, s.b);
    if (kind == 8) s.b = 0.5 * s.b + s.a.mean(0) * c.given.b * 0.25;
  }

  static void by_rows(int kind, const Place& at, const Context& c, State& s) {
    const Slice all = slice();
    if (kind == 0) s.column = cos(s.column) * c.given.column;
    if (kind == 1) s.a = s.a.at(all, at.column).set(0.5 * s.a(all, 0) + s.column * 0.5);
    if (kind == 2) s.column = tanh((s.a * c.given.row).sum(1) * 0.1 + s.column);
    if (kind == 3) s.a = 0.5 * (roll(s.a, 1, 1) + s.b * s.column(all, newaxis));
    if (kind == 4) s.b = s.a;
    if (kind == 5) s.a = s.b = 0.5 * (s.a + s.b);
    if (kind == 6) s.b = s.b.at(all, at.column).max(s.a(all, 1) * c.given.x);
    if (kind == 7) s.a = tanh(cumsum(s.a, 1) * 0.1);
    if (kind == 8) s.column = s.b.max(1) * 0.9;
  }

  static void coupled(int kind, const Place& at, const Context& c, State& s) {
    const Slice head = slice({}, -1), tail = slice(1, {});
    if (kind == 0)
      s.a = s.a.at(tail, tail).set(0.4 * (s.a(head, tail) + s.a(tail, head)) * c.given.x);
    if (kind == 1) s.row = s.row.at(tail).set(s.row(head));
    if (kind == 2) s.row = tanh(matmul(s.column, s.a) * 0.2), s.x = s.row.mean();
    if (kind == 3) s.a = s.a.at(at.row, at.column).add(0.5 * s.a(c.i, 0) * s.x);
    if (kind == 4) s.row = sort(s.row * c.given.row + s.a[0]) * 0.5;
    if (kind == 5) s.k = s.column.argmax() % 7, s.column = roll(s.column, 1);
    if (kind == 6) s.b = softmax(s.b + s.a, at.variant % 2);
    if (kind == 7) s.x = sin(s.x + norm(s.row) * c.given.x);
    if (kind == 8) s.column = s.column.at(array({0, 1, 0})).add(0.1 * s.a(at.row, 1));
  }

  static void with_lengths(int kind, const Place& at, const Context& c, State& s) {
    const auto before = slice(0, at.column), after = slice(at.row + 1, {}),
               last = slice(-at.column - 1, {});
    if (kind == 0) s.x = tanh(dot(s.a(c.i, before), s.row(before)) + s.x);
    if (kind == 1) s.row = s.row.at(before).add(0.25 * flip(s.row(before)) * s.x);
    if (kind == 2) s.a = s.a.at(after, last).add(-0.2 * s.a(after, 0, newaxis) * s.a(at.row, last));
    if (kind == 3)
      s.row = matmul(softmax(matmul(s.a(slice(0, c.i + 1)), s.row), 0), s.b(slice(0, c.i + 1)));
    if (kind == 4) s.x = tanh((s.row[s.row > 0.5] * c.given.x).sum());
    if (kind == 5) s.row = s.row.at(last).set(c.given.row(slice(0, at.column + 1)) * s.x);
    if (kind == 6)
      s.x = s.row(slice(at.column, at.column + 3)).mean() * 0.5 +
            s.b(slice(c.i, {}), last).max() * 0.25;
    if (kind == 7)
      s.column =
          tanh(s.a(slice(), slice(at.column, {}, at.variant % 2 == 0 ? 2 : -1)).sum(1) * 0.2);
    if (kind == 8) s.b = s.b.at(after).set(tanh(cumsum(s.b(after), 0) * 0.3));
  }

  static void with_inner_loops(int kind, const Place& at, const Context& c, State& s) {
    const Control& control = c.control;
    const Direction direction = at.variant % 2 == 0 ? Direction::forward : Direction::reverse;
    const auto filter = [&](const Array& mean, const Array& x) {
      return std::pair(c.given.x * mean + 0.3 * x, sin(mean) * x);
    };
    const auto halve = [&](const Arrays& x) {
      const auto is_large = [](const Array& y) { return abs(y).max() > 0.2; };
      return Arrays{control.until(is_large, [&](const Array& y) { return y * 0.55; }, x[0])};
    };
    const auto filter_row = [&](const Arrays& x) {
      return Arrays{control.along(filter, x[1], x[0], direction).second};
    };
    const auto affine = [](const Arrays& p, const Arrays& q) {
      return Arrays{p[0] * q[0], q[0] * p[1] + q[1]};
    };
    const auto recur = [](const Array& y, const Array& x) {
      return std::pair(x[0] * y + x[1], x[0] * y + x[1]);
    };
    if (kind < 3) std::tie(s.row, s.b) = control.along(filter, s.row, s.a, direction);
    if (kind == 3) std::tie(s.x, s.column) = control.along(filter, s.x, s.column, direction);
    if (kind == 4) s.column = control.each(halve, {s.column + 1})[0];
    if (kind == 5) s.b = control.each(halve, {s.a + 0.5})[0];
    if (kind == 6)
      s.a = control.each(filter_row, {s.b(slice(), slice(0, 2)), s.column})[0].sum(1, keepdims) *
                0.1 +
            0.8 * s.a;
    if (kind == 7) s.a = checkpoint([&](const Array& x) { return sin(x * c.given.a); })(s.a);
    if (kind == 8) {
      const Array factors = 0.5 * tanh(s.b);
      s.a =
          0.5 * (control.staged
                     ? associative_scan(affine, Arrays{factors, s.a}, direction)[1]
                     : control.along(recur, zeros_like(s.row), stack({factors, s.a}, 1), direction)
                           .second);
    }
  }
};

/// Between 0.1 and 0.9.
Array noise(const Shape& shape, int seed) {
  return (uniform(shape, seed, float64) * 0.8 + 0.1).eval();
}

void check_program(std::uint64_t seed) {
  Writer writer(seed);
  const Statement program = writer.loop(0);
  const int transform = writer.dice.below(20), start = writer.dice.below(7);
  const int64_t n = writer.n, m = writer.m, batch = writer.dice.one_of<int64_t>({2, 5});
  INFO("seed ", seed, ": ", n, " x ", m, ", transform ", transform, writer.text);

  const std::array<Shape, 5> shapes{Shape{n, m}, Shape{n, m}, Shape{m}, Shape{n}, Shape{}};
  Arrays inputs, directions, batches;
  for (const Shape& shape : shapes) {
    const int own = static_cast<int>(inputs.size()) + 10 * start;
    inputs.push_back(noise(shape, own)), directions.push_back(noise(shape, own + 100));
    Shape many{batch};
    for (const int64_t extent : shape) many.push_back(extent);
    batches.push_back(noise(many, own + 200));
  }

  const auto run = [&](bool staged) -> Arrays {
    const Control control{staged};
    const auto f = [&](const Arrays& x) {
      const State given{x[0], x[1], x[2], x[3], x[4], (x[4] * 7).astype(int64)};
      State s = given;
      program({control, given, array(int64_t{1})}, s);
      return Arrays{s.a, s.b, s.row, s.column, s.x + s.k};
    };
    const auto loss = [&](const Arrays& x) {
      Array total = array(0.0);
      for (std::size_t k = 0; const Array& y : f(x)) total = total + (y * directions[k++]).sum();
      return total;
    };
    const auto mapped_loss = [&](const Arrays& x) {
      return control.each([&](const Arrays& y) { return Arrays{loss(y)}; }, x)[0].sum();
    };
    if (transform < 8) return f(inputs);
    if (transform < 10) return staged ? compile(f)(inputs) : f(inputs);
    if (transform < 13) return control.each(f, batches);
    if (transform < 16) return grad(loss)(inputs);
    if (transform == 16) return jvp(f, inputs, directions).second;
    if (transform == 17) return control.each(grad(loss), batches);
    if (transform == 18) return grad(mapped_loss)(batches);
    const auto slope = [&](const Arrays& x) { return (grad(loss)(x)[2] * directions[2]).sum(); };
    return seed % 2 == 0 ? jvp(grad(loss), inputs, directions).second : grad(slope)(inputs);
  };
  const Arrays expected = run(false), actual = run(true);
  eval(actual);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    INFO("result ", k);
    REQUIRE(actual[k].shape() == expected[k].shape());
    const Values want = expected[k].to_vector<double>(), got = actual[k].to_vector<double>();
    double scale = 1, error = 0;
    for (std::size_t j = 0; j < want.size(); ++j)
      scale = std::max(scale, std::abs(want[j])), error += std::abs(got[j] - want[j]);
    CHECK(error <= 1e-10 * scale * static_cast<double>(want.size()));
  }
}

TEST_CASE("staged loops give the values of plain loops") {
  for (const std::uint64_t seed : loop_seeds(25)) {
    CAPTURE(seed);
    CHECK_NOTHROW(check_program(seed));
  }
}

}  // namespace
}  // namespace weft::test
