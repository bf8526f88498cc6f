// Searches for fusions that lose: it times random programs as they are, and with each of their
// operations evaluated in turn.
//
// Usage: weft_bench_fusion FIRST END, a range of seeds. It prints those that lose by over a tenth.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace {

using namespace weft;

/// It makes a matrix from the latest one, `x`, and from an earlier one of that shape.
struct Operation {
  const char* name;
  Array (*apply)(const Array& x, const Array& y);
};

Array shuffled(std::int64_t n) { return arange(n) * 7919 % n; }

Array neighbours(const Array& x) {
  constexpr Slice inner = slice(1, -1), before = slice({}, -2), after = slice(2, {});
  return x(before, inner) + x(after, inner) + x(inner, before) + x(inner, after);
}

#define OPERATION(name, formula) \
  {name, [](const Array& x, [[maybe_unused]] const Array& y) -> Array { return formula; }}

const std::vector<Operation> middles{
    OPERATION("add", x + y),
    OPERATION("scale", 0.5 * x * y + 0.25),
    OPERATION("where", where(x > y, x, -y)),
    OPERATION("sin", sin(x)),
    OPERATION("tanh", tanh(x)),
    OPERATION("transpose", x.transpose()),
    OPERATION("flip", flip(x, 1)),
    OPERATION("roll_rows", roll(x, 3, 0)),
    OPERATION("roll_columns", roll(x, 3, 1)),
    OPERATION("reshape", x.reshape({x.shape(1), x.shape(0)})),
    OPERATION("pad", pad(x, {{1, 1}})),
    OPERATION("pad_edge", pad(x, {{1, 1}}, Pad::edge)),
    OPERATION("join", concatenate({x(slice(), slice(0, 100)), y(slice(), slice(100, {}))}, 1)),
    OPERATION("stencil", 0.25 * neighbours(x)),
    OPERATION("diff", diff(x)),
    OPERATION("take_rows", x.take(shuffled(x.shape(0)), 0)),
    OPERATION("take_columns", x.take(shuffled(x.shape(1)), 1)),
    OPERATION("add_rows", y.at(shuffled(x.shape(0))).add(x)),
    OPERATION("set_row", x.at(0).set(y[1])),
    OPERATION("cumsum_rows", x.cumsum(1)),
    OPERATION("cumsum_columns", x.cumsum(0)),
    OPERATION("less_row_mean", y - x.mean(1, keepdims)),
    OPERATION("less_column_mean", y - x.mean(0)),
    OPERATION("softmax", softmax(x, 1)),
};

const std::vector<Operation> ends{
    OPERATION("store", x + 1),
    OPERATION("sum", x.sum()),
    OPERATION("row_sums", x.sum(1)),
    OPERATION("column_sums", x.sum(0)),
    OPERATION("row_argmax", x.argmax(1)),
    OPERATION("column_max", x.max(0)),
    OPERATION("select", x[y > 0.5]),
    OPERATION("cumsum", x.cumsum()),
};

struct Program {
  explicit Program(int seed) {
    std::mt19937 random(seed);
    const std::int64_t size = std::int64_t{1} << (16 + random() % 7);
    const std::int64_t columns = 120 + random() % 900;
    const DType dtype = random() % 2 == 0 ? float32 : float64;
    const Array ramp = arange(size / columns * columns).reshape({-1, columns});
    input = (ramp * ramp % 1009 / 1009).astype(dtype).eval();
    name = fmt::format("{} {}:", dtype, input.shape());
    for (auto count = 1 + random() % 4; count > 0; --count)
      operations.push_back(middles[random() % middles.size()]);
    operations.push_back(ends[random() % ends.size()]);
    for (const Operation& operation : operations) name += fmt::format(" {}", operation.name);
  }

  double seconds(bool stepwise) const {
    const auto start = std::chrono::steady_clock::now();
    Array x = input, y = input;
    for (const Operation& operation : operations) {
      Array next = operation.apply(x, y);
      y = next.shape() == x.shape() ? x : next;
      x = std::move(next);
      if (stepwise) x.eval();
    }
    y = Array();
    x.eval();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  /// A close race gets more turns.
  double loss() const {
    double fused = INFINITY, stepwise = INFINITY;
    for (int turn = 0; turn < 4 || (turn < 40 && fused > 1.1 * stepwise); ++turn) {
      fused = std::min(fused, seconds(false));
      stepwise = std::min(stepwise, seconds(true));
    }
    return fused / stepwise;
  }

  Array input;
  std::vector<Operation> operations;
  std::string name;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw ValueError("give the first seed and the end");
  const int first = std::stoi(argv[1]), end = std::stoi(argv[2]);
  double logs = 0, worst = 0;
  int losers = 0;
  for (int seed = first; seed < end; ++seed) {
    const Program program(seed);
    const double loss = program.loss();
    if (loss > 1.1) fmt::print("{:.2f}  seed {}  {}\n", loss, seed, program.name);
    logs += std::log(loss), worst = std::max(worst, loss), losers += loss > 1.2 ? 1 : 0;
  }
  fmt::print("fused / stepwise: geometric mean {:.2f}, greatest {:.2f}; {} of {} are over 1.2\n",
             std::exp(logs / (end - first)), worst, losers, end - first);
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_bench_fusion: {}\n", error.what());
  return 1;
}
