// Random loops that update their arrays with no `eval`, through slices that move and may overlap,
// and keep some old values. They work on small whole numbers, so plain loops give the same bits.
#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "tests/engine/probes.hpp"
#include "tests/fuzz/loops/seeds.hpp"

namespace weft::test {
namespace {

constexpr int modulus = 97;

/// A square matrix, on both sides.
struct Variable {
  Array array;
  Values values;
};

enum class Kind : std::uint8_t {
  element,
  element_in_turn,
  block,
  block_maximum,
  row_from_column,
  product,
  outer_product,
  rows_by_index,
  whole,
  alias,
  swap,
  keep_whole,
  keep_row,
  keep_element,
  keep_sum,
  read,
};

struct Statement {
  Kind kind;
  std::array<int64_t, 3> variables;
  std::array<int64_t, 6> starts, speeds;
  bool is_large;  ///< its blocks cover most of a matrix
};

class Loop {
 public:
  explicit Loop(std::uint64_t seed) : dice_(seed), n_(roll(4) == 0 ? 90 + roll(80) : 4 + roll(20)) {
    const DType dtype = std::array{float64, float32, int64, int32}[roll(4)];
    for (Variable& x : variables_) {
      const bool is_formula = roll(4) == 0;
      x.values = is_formula ? Values(n_ * n_, 1)
                            : whole_numbers(n_ * n_, 0, modulus, static_cast<int>(roll(1000)));
      x.array = is_formula ? ones({n_, n_}, dtype) : array_of(x.values, {n_, n_}, dtype);
    }
    statements_.resize(1 + roll(5));
    for (Statement& s : statements_) {
      s.kind = static_cast<Kind>(
          roll(roll(3) == 0 ? static_cast<int>(Kind::read) + 1 : static_cast<int>(Kind::alias)));
      for (int64_t& x : s.variables) x = roll(2) * roll(3);
      for (int64_t& x : s.starts) x = roll(n_);
      for (int64_t& x : s.speeds) x = std::array<int64_t, 4>{0, 1, 1, n_ - 1}[roll(4)];
      s.is_large = roll(3) == 0;
    }
  }

  void run() {
    const int64_t steps = 3 + roll(30);
    for (int64_t t = 0; t < steps; ++t) {
      for (const Statement& statement : statements_) execute(statement, t);
    }
    kept_.insert(kept_.end(), variables_.begin(), variables_.end());
    variables_ = {};
    std::ranges::shuffle(kept_, dice_);
    for (; !kept_.empty(); kept_.pop_back())
      REQUIRE(holds(kept_.back().array, kept_.back().values));
  }

 private:
  int64_t roll(int64_t count) { return static_cast<int64_t>(dice_() % count); }

  static double wrapped(double x) { return static_cast<double>(static_cast<int64_t>(x) % modulus); }

  void execute(const Statement& s, int64_t t) {
    Array& a = variables_[s.variables[0]].array;
    const Array &b = variables_[s.variables[1]].array, &c = variables_[s.variables[2]].array;
    Values& to = variables_[s.variables[0]].values;
    const Values old = to, bs = variables_[s.variables[1]].values,
                 cs = variables_[s.variables[2]].values;
    std::array<int64_t, 6> place{};
    for (std::size_t m = 0; m < place.size(); ++m) place[m] = (s.starts[m] + t * s.speeds[m]) % n_;
    const int64_t n = n_, rows = s.is_large ? n - 2 : 1 + place[4],
                  columns = s.is_large ? n - 1 : 1 + place[5];
    const int64_t i = place[0], j = place[1], k = place[2], l = place[3];
    const int64_t top = i % (n - rows + 1), left = j % (n - columns + 1), high = k % (n - rows + 1),
                  side = l % (n - columns + 1);
    const Slice down = slice(top, top + rows), across = slice(left, left + columns),
                from_rows = slice(high, high + rows), from_columns = slice(side, side + columns);
    const auto fill_block = [&](auto value) {
      for (int64_t y = 0; y < rows; ++y) {
        for (int64_t x = 0; x < columns; ++x) {
          const int64_t own = (top + y) * n + left + x;
          to[own] = value(own, (high + y) * n + side + x, y, x);
        }
      }
    };

    switch (s.kind) {
      case Kind::element:
        a = a.at(i, j - n).set(abs(b(k, l) - c(j, i)));
        to[i * n + j] = std::abs(bs[k * n + l] - cs[j * n + i]);
        break;
      case Kind::element_in_turn:
        a = a.at(i, j).add(b(k, l) + 1);
        a = a.at(i, j).set(where(a(i, j) < modulus, a(i, j), a(i, j) - modulus));
        to[i * n + j] = wrapped(old[i * n + j] + bs[k * n + l] + 1);
        break;
      case Kind::block:
        a = a.at(down, across).set((b(from_rows, from_columns) + 2 * c(down, across)) % modulus);
        fill_block(
            [&](int64_t own, int64_t from, auto...) { return wrapped(bs[from] + 2 * cs[own]); });
        break;
      case Kind::block_maximum:
        a = a.at(down, across).max(b(from_rows, from_columns) - c(k, l));
        fill_block([&](int64_t own, int64_t from, auto...) {
          return std::max(old[own], bs[from] - cs[k * n + l]);
        });
        break;
      case Kind::row_from_column:
        a = a.at(i, across).set(flip(b(from_columns, k)));
        for (int64_t x = 0; x < columns; ++x)
          to[i * n + left + x] = bs[(side + columns - 1 - x) * n + k];
        break;
      case Kind::product: {
        a = a.at(i, j).set(dot(b(i, slice(0, k)), c(slice(0, k), l)) % modulus);
        double total = 0;
        for (int64_t x = 0; x < k; ++x) total += bs[i * n + x] * cs[x * n + l];
        to[i * n + j] = wrapped(total);
        break;
      }
      case Kind::outer_product:
        a = a.at(down, across)
                .set((a(down, across) + b(down, k, newaxis) * c(l, across)) % modulus);
        fill_block([&](int64_t own, int64_t /*from*/, int64_t y, int64_t x) {
          return wrapped(old[own] + bs[(top + y) * n + k] * cs[l * n + left + x]);
        });
        break;
      case Kind::rows_by_index:
        a = a.at((arange(rows) + i) % n).set(b(from_rows));
        for (int64_t y = 0; y < rows; ++y)
          std::copy_n(bs.begin() + (high + y) * n, n, to.begin() + (y + i) % n * n);
        break;
      case Kind::whole:
        a = (b + c.transpose() + 1) % modulus;
        for (int64_t x = 0; x < n * n; ++x) to[x] = wrapped(bs[x] + cs[x % n * n + x / n] + 1);
        break;
      case Kind::alias: a = b.reshape({-1}).reshape({n, n}), to = bs; break;
      case Kind::swap: std::swap(variables_[0], variables_[1 + i % 2]); break;
      case Kind::keep_whole: kept_.push_back({a, old}); break;
      case Kind::keep_row:
        kept_.push_back({a[i], {old.begin() + i * n, old.begin() + i * n + n}});
        break;
      case Kind::keep_element: kept_.push_back({a(i, j), {old[i * n + j]}}); break;
      case Kind::keep_sum: {
        double total = 0;
        for (const double x : old) total += x;
        kept_.push_back({a.sum(), {total}});
        break;
      }
      case Kind::read: REQUIRE(a(i, j).item<double>() == old[i * n + j]); break;
    }
  }

  std::mt19937_64 dice_;
  int64_t n_;
  std::array<Variable, 3> variables_;
  std::vector<Statement> statements_;
  std::vector<Variable> kept_;
};

TEST_CASE_FIXTURE(OnCpu, "loops with moving updates give the values of plain loops") {
  for (const std::uint64_t seed : loop_seeds(30)) {
    INFO("seed ", seed);
    Loop(seed).run();
  }
}

}  // namespace
}  // namespace weft::test
