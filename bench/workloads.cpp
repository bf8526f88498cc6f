// The workloads in Weft. A timed call builds its graph, allocates its result and checks its
// indices.
//
//     weft_bench [WORKLOAD...]             prints `weft workload warm_ms first_ms` for each
//     weft_bench --files FOLDER WORKLOAD   reads 0.npy, 1.npy, ... there, and writes result.npy
//     weft_bench --memory WORKLOAD         prints the bytes of its inputs and results, and its peak
//
// WEFT_BENCH_SCALE multiplies the work of each workload but small_chain.
#include <filesystem>
#include <functional>
#include <numbers>
#include <random>

#include <weft/weft.hpp>

#include "bench/scale.hpp"
#include "bench/timing.hpp"

namespace wf = weft;
using bench::scaled;
using wf::Array, wf::Arrays, wf::keepdims, wf::newaxis, wf::slice;

namespace {

Array axpby(const Array& x, const Array& y) { return 2.5 * x + 0.5 * y + 1; }

Array black_scholes(const Array& spot, const Array& strike, const Array& years) {
  const auto cdf = [](const Array& d) {
    return 0.5 + 0.5 * wf::erf(d * (1 / std::numbers::sqrt2));
  };
  const Array deviation = 0.3 * wf::sqrt(years);
  const Array d1 = (wf::log(spot / strike) + 0.095 * years) / deviation;
  return spot * cdf(d1) - strike * wf::exp(-0.05 * years) * cdf(d1 - deviation);
}

Array softmax(const Array& x) {
  const Array powers = wf::exp(x - x.max(1, keepdims));
  return powers / powers.sum(1, keepdims);
}

Array layer_norm(const Array& x, const Array& gain, const Array& bias) {
  const Array centred = x - x.mean(1, keepdims);
  return centred / wf::sqrt((centred * centred).mean(1, keepdims) + 1e-5) * gain + bias;
}

Array column_norms(const Array& x) { return wf::sqrt((x * x).sum(0)); }

Array pairwise(const Array& x, const Array& mass) {
  const Array d = x(newaxis, slice()) - x(slice(), newaxis);
  return (mass * d / wf::sqrt(d * d + 0.01)).sum(1);
}

Array stencil(const Array& x) {
  const wf::Slice before = slice({}, -2), inner = slice(1, -1), after = slice(2, {});
  return 0.25 * (x(before, inner) + x(after, inner) + x(inner, before) + x(inner, after));
}

Array cumsum_flat(const Array& x, const Array& y) { return (x * y).cumsum() * 0.5; }

Array cumsum_rows(const Array& x) { return (x * x).cumsum(1); }

Array cumsum_columns(const Array& x) { return (x * x).cumsum(0); }

Array histogram(const Array& x, const Array& w) {
  return wf::zeros({1024}, wf::float32).at((x * 1024).astype(wf::int32)).add(w * w);
}

Array spmv(const Array& row, const Array& column, const Array& value, const Array& x) {
  return wf::zeros_like(x).at(row).add(value * x[column]);
}

Array embedding_bag(const Array& table, const Array& bags) { return table[bags].sum(1); }

Array message_passing(const Array& x, const Array& source, const Array& target, const Array& w) {
  return wf::zeros_like(x).index_add(0, target, x[source] * w(slice(), newaxis));
}

Arrays message_passing_grad(const Array& x, const Array& source, const Array& target,
                            const Array& w) {
  const auto loss = [](const auto&... inputs) { return message_passing(inputs...).square().sum(); };
  return wf::grad(loss, {0, 3})(x, source, target, w);
}

Array mask_select(const Array& x, const Array& y) { return (x * y)[x > 0.5]; }

Array insert(const Array& x, const Array& positions, const Array& values) {
  return wf::insert(x, positions, values) * 2;
}

Array small_chain(const Array& x, const Array& y) {
  return ((x + y) * x - y * 0.5) / (x * x + 1) + y;
}

Array small_chain_compiled(const Array& x, const Array& y) {
  static const auto compiled =
      wf::compile([](const Array& a, const Array& b) { return small_chain(a, b); });
  return compiled(x, y);
}

// An input drawn evenly from [low, high).
struct Input {
  wf::Shape shape;
  double low = 0;
  double high = 1;
  wf::DType dtype = wf::float32;
  bool sorted = false;
};

Input indices(const wf::Shape& shape, int extent, bool sorted = false) {
  return {shape, 0, static_cast<double>(extent), wf::int32, sorted};
}

// Runs no kernel, so that a workload's first call pays for all that it needs.
template <class T>
Array draw(const Input& input) {
  static std::mt19937 generator;
  std::size_t count = 1;
  for (const std::int64_t extent : input.shape) count *= extent;
  std::vector<T> values(count);
  for (T& value : values) {
    const double fraction = static_cast<double>(generator() >> 8) * 0x1p-24;
    value = static_cast<T>(input.low + (input.high - input.low) * fraction);
  }
  if (input.sorted) std::ranges::sort(values);
  return wf::array(values, input.shape);
}

// A GPU's inputs are too large to be drawn by one thread of the host's.
Array draw_on_gpu(const Input& input) {
  static std::uint64_t seed = 0;
  const Array fractions = wf::random::uniform(wf::random::key(seed++), input.shape, wf::float32);
  const Array values =
      (input.low + (input.high - input.low) * fractions.astype(wf::float64)).astype(input.dtype);
  return (input.sorted ? values.sort() : values).eval();
}

void evaluate(const Array& result) { result.eval(); }
void evaluate(const Arrays& results) { wf::eval(results); }

Array in_one(Array result) { return result; }
Array in_one(Arrays results) {
  for (Array& result : results) result = result.flatten();
  return wf::concatenate(results);
}

struct Workload {
  template <class Result, class... Parameters>
  Workload(std::string title, Result (*function)(Parameters...), std::vector<Input> arguments)
      : name(std::move(title)), inputs(std::move(arguments)) {
    const auto call = [function](const Arrays& x) {
      return [&]<std::size_t... k>(std::index_sequence<k...>) {
        return function(x[k]...);
      }(std::index_sequence_for<Parameters...>());
    };
    run = [call](const Arrays& x) {
      const Result result = call(x);
      evaluate(result);
    };
    build = [call](const Arrays& x) { return in_one(call(x)); };
  }

  std::string name;
  std::vector<Input> inputs;
  std::function<void(const Arrays&)> run;
  std::function<Array(const Arrays&)> build;  ///< several results are joined end to end
};

std::vector<Workload> workloads() {
  const int m = scaled(1 << 20), nodes = scaled(100'000), side = scaled(4096, 2);
  const Input large{{16 * m}}, square{{side, side}}, rows{{scaled(4096), 1024}}, row{{1024}};
  const Input points{{2 * side}};
  const Input price{{4 * m}, 50, 100}, table{{nodes, 64}}, ends = indices({m}, nodes);
  return {
      {"axpby", axpby, {large, large}},
      {"black_scholes", black_scholes, {price, price, {{4 * m}, 0.25, 1.25}}},
      {"softmax", softmax, {rows}},
      {"layer_norm", layer_norm, {rows, row, row}},
      {"column_norms", column_norms, {square}},
      {"pairwise", pairwise, {points, points}},
      {"stencil", stencil, {square}},
      {"cumsum_flat", cumsum_flat, {large, large}},
      {"cumsum_rows", cumsum_rows, {square}},
      {"cumsum_columns", cumsum_columns, {square}},
      {"histogram", histogram, {large, large}},
      {"spmv",
       spmv,
       {indices({8 * m}, m / 2, true), indices({8 * m}, m / 2), Input{{8 * m}}, Input{{m / 2}}}},
      {"embedding_bag", embedding_bag, {table, indices({m / 32, 32}, nodes)}},
      {"message_passing", message_passing, {table, ends, ends, Input{{m}}}},
      {"message_passing_grad", message_passing_grad, {table, ends, ends, Input{{m}}}},
      {"mask_select", mask_select, {large, large}},
      {"insert", insert, {large, indices({m / 16}, 16 * m), Input{{m / 16}}}},
      {"small_chain", small_chain, {row, row}},
      {"small_chain_compiled", small_chain_compiled, {row, row}},
  };
}

Arrays draw_inputs(const Workload& workload) {
  Arrays inputs;
  for (const Input& input : workload.inputs) {
    if (wf::default_device() != wf::Device::cpu()) {
      inputs.push_back(draw_on_gpu(input));
    } else {
      inputs.push_back(input.dtype == wf::int32 ? draw<int>(input) : draw<float>(input));
    }
  }
  return inputs;
}

void measure(const Workload& workload) {
  const Arrays inputs = draw_inputs(workload);
  bench::report("weft", workload.name, [&] { workload.run(inputs); });
}

void measure_memory(const Workload& workload) {
  const Arrays inputs = draw_inputs(workload);
  std::int64_t elements = workload.build(inputs).size();
  for (const Array& input : inputs) elements += input.size();
  wf::reset_stats();
  workload.run(inputs);
  fmt::print("{} {}\n", 4 * elements, wf::stats().bytes_peak);
}

void run_on_files(const Workload& workload, const std::filesystem::path& folder) {
  Arrays inputs;
  for (std::size_t k = 0; k < workload.inputs.size(); ++k) {
    inputs.push_back(wf::load_npy(folder / fmt::format("{}.npy", k)));
    // This keeps the sizes here in step with those that the peers are timed on.
    if (inputs[k].shape() != workload.inputs[k].shape) {
      throw std::invalid_argument(fmt::format("input {} of {} has shape {}, not {}", k,
                                              workload.name, inputs[k].shape(),
                                              workload.inputs[k].shape));
    }
  }
  wf::save_npy(folder / "result.npy", workload.build(inputs));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span<char* const> arguments(argv + 1, argc - 1);
  if (argc == 4 && argv[1] == std::string("--files")) {
    run_on_files(bench::select(workloads(), arguments.last(1)).front(), argv[2]);
  } else if (argc == 3 && argv[1] == std::string("--memory")) {
    measure_memory(bench::select(workloads(), arguments.last(1)).front());
  } else {
    for (const Workload& workload : bench::select(workloads(), arguments)) measure(workload);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_bench: {}\n", error.what());
  return 1;
}
