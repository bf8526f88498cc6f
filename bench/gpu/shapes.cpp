// Each kind of kernel over a sweep of shapes, on the default device.
//
//     weft_gpu_shapes [REGEX]           prints `weft case warm_ms first_ms` and `bytes case count`
//     weft_gpu_shapes --check [REGEX]   compares each result with the CPU's instead
//     weft_gpu_shapes --once [REGEX]    runs each once, between `case NAME` and `bytes NAME COUNT`
//
// The bytes are the least that a case must move: its inputs once, and its result once. The largest
// array has about 2^24 elements, times WEFT_BENCH_SCALE.
#include <functional>
#include <regex>

#include <weft/weft.hpp>

#include "bench/scale.hpp"
#include "bench/timing.hpp"

namespace wf = weft;
using wf::Array, wf::Arrays, wf::keepdims, wf::newaxis, wf::Shape, wf::slice;

namespace {

/// Floats from [0, 1), or integers from [0, limit).
struct Input {
  Shape shape;
  wf::DType dtype = wf::float32;
  std::int64_t limit = 100;
};

struct Case {
  template <class Function, class... Inputs>
  Case(std::string title, Function function, const Inputs&... arguments)
      : name(std::move(title)), inputs{arguments...}, build([function](const Arrays& x) {
          return [&]<std::size_t... k>(std::index_sequence<k...>) {
            return function(x[k]...);
          }(std::index_sequence_for<Inputs...>());
        }) {}

  std::string name;
  std::vector<Input> inputs;
  std::function<Array(const Arrays&)> build;
  bool deterministic = false;
};

using Cases = std::vector<Case>;
using X = const Array&;

const std::int64_t count = bench::scaled(1 << 24), side = bench::scaled(4096, 2);
const Input flat{{count}}, square{{side, side}};

Input flat_of(wf::DType dtype) { return {{count * 4 / wf::itemsize(dtype)}, dtype}; }
Input rows_of(std::int64_t length) { return {{std::max(count / length, 1L), length}}; }
Input in_rows(std::int64_t rows) { return {{rows, std::max(count / rows, 1L)}}; }
Input indices(std::int64_t length, std::int64_t limit) { return {{length}, wf::int32, limit}; }

/// Adds the function for short rows, long rows and few rows.
template <class Function>
void add_shapes(Cases& cases, std::string_view name, Function function,
                std::initializer_list<int> lengths, std::initializer_list<int> row_counts) {
  for (const int length : lengths)
    cases.emplace_back(fmt::format("{}_nx{}", name, length), function, rows_of(length));
  for (const int rows : row_counts)
    cases.emplace_back(fmt::format("{}_{}xn", name, rows), function, in_rows(rows));
}

Cases maps() {
  const wf::Slice before = slice({}, -2), inner = slice(1, -1), after = slice(2, {});
  Cases cases{
      {"negate", [](X x) { return -x; }, flat},
      {"exp", [](X x) { return wf::exp(x); }, flat},
      {"narrow", [](X x) { return x.astype(wf::float16); }, flat},
      {"widen", [](X x) { return x.astype(wf::float32); }, Input{{count}, wf::int8}},
      {"compare", [](X x, X y) { return x < y; }, flat, flat},
      {"diff", [](X x) { return wf::diff(x); }, flat},
      {"shift", [](X x) { return x(slice(1, {})) * 2; }, flat},
      {"flip", [](X x) { return x.flip() * 2; }, flat},
      {"roll", [](X x) { return wf::roll(x, 5, 1) * 2; }, square},
      {"pad", [](X x) { return wf::pad(x, {{1, 1}}); }, square},
      {"concatenate", [](X x, X y) { return wf::concatenate({x, y}); }, flat, flat},
      {"to_host_and_back", [](X x) { return x.to(wf::Device::cpu()).to(x.device()); }, flat},
      {"transpose", [](X x) { return x.transpose() * 2; }, square},
      {"stencil",
       [=](X x) { return x(before, inner) + x(after, inner) + x(inner, before) + x(inner, after); },
       square},
  };
  for (const wf::DType dtype : {wf::int8, wf::float16, wf::float32, wf::float64}) {
    cases.emplace_back(
        fmt::format("add_{}", dtype), [](X x, X y) { return x + y; }, flat_of(dtype),
        flat_of(dtype));
  }
  add_shapes(cases, "add_row", [](X x) { return x + x[0]; }, {3, 17, 1001}, {});
  return cases;
}

Cases reductions() {
  Cases cases{
      {"max", [](X x) { return x.max(); }, flat},
      {"argmax", [](X x) { return x.argmax(); }, flat},
      {"dot", [](X x, X y) { return (x * y).sum(); }, flat, flat},
      {"mean_float16", [](X x) { return x.mean(); }, flat_of(wf::float16)},
      {"sum_middle", [](X x) { return x.sum(1); }, Input{{count / 4096 + 1, 64, 64}}},
  };
  for (const wf::DType dtype : {wf::int8, wf::float32, wf::float64})
    cases.emplace_back(fmt::format("sum_{}", dtype), [](X x) { return x.sum(); }, flat_of(dtype));
  add_shapes(cases, "sum_rows", [](X x) { return x.sum(1); },
             {3, 8, 17, 100, 1001, 1024, 4096, 30'000}, {8});
  add_shapes(cases, "sum_columns", [](X x) { return x.sum(0); }, {3, 8, 64, 1001, 16384}, {8, 100});
  add_shapes(cases, "softmax", [](X x) { return wf::softmax(x); },
             {10, 128, 1000, 1024, 4096, 5000, 32768}, {});
  return cases;
}

Cases scans() {
  Cases cases{{"cummax", [](X x) { return wf::cummax(x); }, flat}};
  for (const wf::DType dtype : {wf::int32, wf::float32, wf::float64}) {
    cases.emplace_back(
        fmt::format("cumsum_{}", dtype), [=](X x) { return x.cumsum({}, dtype); },
        Input{flat_of(dtype).shape, dtype, 4});
  }
  add_shapes(cases, "cumsum_rows", [](X x) { return x.cumsum(1); },
             {3, 8, 17, 100, 1001, 4096, 16384}, {8, 200});
  add_shapes(cases, "cumsum_columns", [](X x) { return x.cumsum(0); }, {3, 8, 64, 512, 1001, 16384},
             {16, 200});
  return cases;
}

Cases indexed() {
  const std::int64_t rows = count / 64;
  const auto add = [](X x, X i, X values) { return x.index_add(0, i, values); };
  Cases cases{
      {"select_half", [](X x) { return x[x > 0.5]; }, flat},
      {"select_few", [](X x) { return x[x > 0.99]; }, flat},
      {"histogram", [](X x) { return wf::bincount((x * 1024).astype(wf::int32), {}, 1024); }, flat},
      {"gather_rows", [](X x, X i) { return x[i]; }, rows_of(64), indices(rows, rows)},
      {"gather", [](X x, X i) { return x[i]; }, Input{{count}}, indices(count, count)},
      {"set_rows", [](X x, X i, X values) { return x.at(i).set(values); }, rows_of(64),
       indices(rows, rows), rows_of(64)},
      {"set", [](X x, X i, X values) { return x.at(i).set(values); }, Input{{count}},
       indices(count, count), Input{{count}}},
      {"sort", [](X x) { return x.sort(); }, Input{{count}}},
      {"sort_float64", [](X x) { return x.sort(); }, Input{{count}, wf::float64}},
      {"argsort", [](X x) { return x.argsort(); }, Input{{count}}},
      {"sort_nx32", [](X x) { return x.sort(); }, Input{{count / 32, 32}}},
      {"sort_nx1000", [](X x) { return x.sort(); }, Input{{count / 1000 + 1, 1000}}},
      {"sort_nx50000", [](X x) { return x.sort(); }, Input{{count / 50'000 + 1, 50'000}}},
  };
  for (const bool deterministic : {false, true}) {
    const std::string suffix = deterministic ? "_deterministic" : "";
    cases.emplace_back("add_rows" + suffix, add, rows_of(64), indices(rows, rows), rows_of(64))
        .deterministic = deterministic;
    cases
        .emplace_back("add_at" + suffix, add, Input{{count}}, indices(count, count), Input{{count}})
        .deterministic = deterministic;
  }
  for (const wf::DType dtype : {wf::float16, wf::float32}) {
    const Input matrix{{side / 4, side / 4}, dtype};
    cases.emplace_back(
        fmt::format("matmul_{}", dtype), [](X a, X b) { return a.matmul(b); }, matrix, matrix);
  }
  return cases;
}

Cases numerics() {
  const Input matrices{{count / 9, 3, 3}}, vectors{{count / 9, 3, 1}};
  const auto dominant = [](X a) { return a + 4 * wf::eye(3, wf::float32); };
  return {
      {"matmul_3x3", [](X a, X b) { return a.matmul(b); }, matrices, matrices},
      {"det_3x3", [=](X a) { return wf::linalg::det(dominant(a)); }, matrices},
      {"solve_3x3", [=](X a, X b) { return wf::linalg::solve(dominant(a), b + 4); }, matrices,
       vectors},
      {"convolve", [](X x, X taps) { return wf::convolve(x, taps); }, flat, Input{{9}}},
      {"nanmean_columns", [](X x) { return wf::nanmean(x, 0); }, rows_of(1024)},
      {"newton",
       [](X a) { return wf::fori_loop(0, 4, [&](X, X r) { return (r + a / r) / 2; }, a + 1); },
       flat},
  };
}

/// Work that no kernel could do well as it is written, to show that the audit sees it.
Cases slow() {
  return {
      {"slow_reads", [](X x) { return x(slice(), slice({}, {}, 64)) * 2; }, square},
      {"slow_grid",
       [](X x) { return wf::fori_loop(0, 2, [&](X i, X sum) { return sum + x[i]; }, x[0] * 0); },
       rows_of(64)},
      {"slow_traffic", [](X x) { return ((x * 2).eval() * 2).eval(); }, flat},
  };
}

Arrays draw(const Case& each) {
  const wf::Device device = wf::default_device();
  const wf::ScopedDevice on_cpu(wf::Device::cpu());
  Arrays inputs;
  for (const auto& [shape, dtype, limit] : each.inputs) {
    const Array key = wf::random::key(inputs.size());
    const bool is_float = dtype == wf::float16 || dtype == wf::float32 || dtype == wf::float64;
    inputs.push_back(is_float ? wf::random::uniform(key, shape, dtype)
                              : wf::random::integers(key, 0, limit, shape, dtype));
    inputs.back() = inputs.back().to(device);
  }
  wf::eval(inputs);
  return inputs;
}

std::int64_t bytes_of(const Array& x) { return x.size() * wf::itemsize(x.dtype()); }

void measure(const Case& each, bool once) {
  const Arrays inputs = draw(each);
  if (once) {
    fmt::print("case {}\n", each.name);
  } else {
    bench::report("weft", each.name, [&] { each.build(inputs).eval(); });
  }
  std::int64_t bytes = bytes_of(each.build(inputs).eval());
  for (const Array& input : inputs) bytes += bytes_of(input);
  fmt::print("bytes {} {}\n", each.name, bytes);
}

/// Inputs are not negative, so a sum errs by a fraction of itself.
bool agrees(const Case& each) {
  Arrays inputs = draw(each);
  const Array result = each.build(inputs).to(wf::Device::cpu());
  const wf::ScopedDevice on_cpu(wf::Device::cpu());
  for (Array& input : inputs) input = input.to(wf::Device::cpu());
  const Array expected = each.build(inputs);
  const double tolerance = result.dtype() == wf::float16   ? 2e-3
                           : result.dtype() == wf::float32 ? 2e-5
                                                           : 1e-12;
  const Array a = result.astype(wf::float64), b = expected.astype(wf::float64);
  const bool same =
      a.shape() == b.shape() && ((a - b).abs() <= tolerance * b.abs()).all().item<bool>();
  fmt::print("{} {}\n", each.name, same ? "agrees" : "DIFFERS");
  return same;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 1 && std::string_view(argv[1]).starts_with("--") ? argv[1] : "";
  const bool checks = mode == "--check";
  const std::regex wanted(argc > (mode.empty() ? 1 : 2) ? argv[argc - 1] : "");
  int status = 0;
  for (const Cases& cases : {maps(), reductions(), scans(), indexed(), numerics(), slow()}) {
    for (const Case& each : cases) {
      if (!std::regex_search(each.name, wanted)) continue;
      wf::set_deterministic(each.deterministic);
      if (!checks) measure(each, mode == "--once");
      if (checks && !agrees(each)) status = 1;
    }
  }
  return status;
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_gpu_shapes: {}\n", error.what());
  return 1;
}
