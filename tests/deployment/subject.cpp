// The program that the deployment tests run. Its arguments are steps, and it prints "name value"
// lines: the steps' results, and then what the process has done.
//
//     subject load kernels.weft sum 1000 sweep 3 17 save out.weft native,x86-64-v2
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <weft/weft.hpp>

namespace {

using namespace weft;
using std::int64_t;

/// Evaluates an array for the first time after `main` has returned.
struct AtExit {
  ~AtExit() {
    if (array.size() > 0) fmt::print("at_exit {}\n", array.max().item<int64_t>());
  }
  Array array;
} at_exit;

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void print_bits(std::string_view name, const Array& x) {
  const std::vector<double> values = x.to_vector<double>();
  const std::string_view bits(reinterpret_cast<const char*>(values.data()), 8 * values.size());
  fmt::print("{} {} {:x}\n", name, x.shape(), std::hash<std::string_view>()(bits));
}

/// Every primitive, on floats whose sums depend on their order, or else on whole numbers.
void sweep(int64_t rows, int64_t columns, bool whole) {
  std::vector<float> values(rows * columns);
  std::vector<int> picks(values.size());
  std::uint32_t state = 1;
  for (std::size_t k = 0; k < values.size(); ++k) {
    state = state * 1664525 + 1013904223;
    values[k] = static_cast<float>(state >> 8) / 9e6F - 0.7F;
    if (whole) values[k] = std::floor(4 * values[k]);
    picks[k] = static_cast<int>((state >> 12) % 14) - 7;
  }
  const Device device = default_device();
  const Array x = borrow(values, {rows, columns}).to(device);
  const Array flat = borrow(values).to(device), bins = borrow(picks).to(device);
  const auto show = [&](const char* name, const Array& result) {
    print_bits(fmt::format("{}:{}x{}", name, rows, columns), result);
  };
  show("map", (x.transpose() * 2)(slice({}, {}, -2)).exp() + arange(rows).astype(float32));
  show("total", (x * x).sum());
  show("row_sums", x.sum(1));
  show("column_sums", x.sum(0));
  show("centred", x - x.sum(1, keepdims));
  show("row_scans", (x * 3).cumsum(1));
  show("column_scans", x.cumsum(0));
  show("histogram", zeros({7}, float32).at(bins).add(flat));
  show("last_wins", zeros({7}, float32).at(bins).set(flat));
  show("gather", array({1.F, 2.F, 3.F, 4.F, 5.F, 6.F, 7.F})[bins] * flat);
  show("select", flat[flat > 0] * 2);
  show("join", concatenate({roll(x, 1, 1), x * 2}, 1));
  show("search", searchsorted(flat.sort(), flat));
  show("random", random::uniform(random::key(1), x.shape(), float32));
  show("product", matmul(x, ones({columns, 6}, float32)));
  show("compiled", compile(grad([](const Array& y) { return y.tanh().sum(); }))(x));
  if (columns > 0) show("argmax", x.argmax(1));
}

/// Loops that are one kernel, one function and a program for each step, and their transforms.
void loops(int64_t rows, int64_t columns, int64_t steps) {
  const Array x = random::uniform(random::key(2), {rows, columns}, float32).eval();
  const auto show = [&](const char* name, const Array& result) {
    print_bits(fmt::format("{}:{}x{}x{}", name, rows, columns, steps), result);
  };
  const auto diffuse = [&](const Array& first) {
    return fori_loop(
        0, steps, [](const Array& /*i*/, const Array& u) { return 0.5 * u * (1 + roll(u, 1, 1)); },
        first);
  };
  const auto filter = [](const Array& mean, const Array& row) {
    const Array next = 0.9 * mean + row;
    return std::pair(next, next);
  };
  const auto halve = [](const Array& a) {
    return while_loop([](const Array& r) { return r > 0.01; }, [](const Array& r) { return r / 2; },
                      a);
  };
  const auto prefix = [](const Array& i, const Array& y) {
    return y.at(i).add(y(slice(0, i)).sum(0) / 64);
  };
  show("diffuse", diffuse(x));
  show("filter", scan(filter, x[0], x).second);
  show("halve", vmap(vmap(halve))(x));
  show("prefix", fori_loop(0, rows, prefix, x));
  show("branch", cond(x(0, 0) > 0.1, diffuse, [](const Array& u) { return -u; }, x));
  show("slope", grad([&](const Array& u) { return diffuse(u).sum(); })(x));
}

/// Small matrices in kernels, large ones in a library, and complex numbers.
void toolbox(int64_t count, int64_t side) {
  const Array x = random::uniform(random::key(3), {count, side, side}, float64).eval();
  const Array a = (x + 2 * side * eye(side, float64)).eval();
  const auto show = [&](const char* name, const Array& result) {
    print_bits(fmt::format("{}:{}x{}", name, count, side), result);
  };
  show("solve", linalg::solve(a, x));
  show("eigh", linalg::eigvalsh(a));
  show("slope", grad([](const Array& y) { return linalg::slogdet(y).logabsdet.sum(); })(a));
  show("fft", abs(fft::fft(x, {}, 0) * 2));
  show("median", median(x, 0));
}

/// A small network's outputs, and the gradient of their sum. Its rows have 32 elements.
Function network() {
  const Array w = (random::uniform(random::key(4), {32, 64}, float32) - 0.5) / 3;
  const Array v = random::uniform(random::key(5), {64, 10}, float32).eval();
  return [w = w.eval(), v](const Arrays& x) {
    const auto predict = [&](const Array& rows) {
      return softmax(tanh(rows.matmul(w) + 0.1).matmul(v));
    };
    return Arrays{predict(x[0]),
                  grad([&](const Array& rows) { return log(predict(rows)).mean(); })(x[0])};
  };
}

/// Also prints how many kernels each call runs.
void apply_to_batches(const Function& f, const std::vector<std::string>& batches) {
  for (const std::string& batch : batches) {
    std::vector<float> values(32 * std::stoll(batch));
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<float>(k * k % 97) / 64;
    const Array x = array(values, {std::stoll(batch), 32});
    const int64_t before = stats().kernels_run;
    const Arrays results = f({x});
    fmt::print("kernels:{} {}\n", batch, stats().kernels_run - before);
    print_bits("outputs:" + batch, results[0]), print_bits("slopes:" + batch, results[1]);
  }
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream in(text);
  for (std::string word; std::getline(in, word, ',');) words.push_back(word);
  return words;
}

void run_step(const std::string& step, const std::function<std::string()>& next) {
  const auto number = [&] { return std::stoll(next()); };
  if (step == "sum") {
    const std::vector<int64_t> ones(number(), 1);
    fmt::print("sum {}\n", (borrow(ones).to(default_device()) * 3).sum().item<int64_t>());
  } else if (step == "sweep" || step == "whole_sweep") {
    const int64_t rows = number();
    sweep(rows, number(), step != "sweep");
  } else if (step == "loops") {
    const int64_t rows = number(), columns = number();
    loops(rows, columns, number());
  } else if (step == "toolbox") {
    const int64_t count = number();
    toolbox(count, number());
  } else if (step == "worked_example") {  // of docs/architecture.md
    const std::vector<float> values(8000, 1);
    const Array x = borrow(values, {8, 1000});
    sort(sum(exp(x) * exp(x), 1)).eval();
  } else if (step == "product") {
    const int64_t side = number();
    const Array x = array(std::vector<float>(side * side, 2), {side, side});
    fmt::print("product {}\n", matmul(x, x).eval().to_vector<int>().back());
  } else if (step == "global") {
    at_exit.array = arange(1'000'000).eval().cumsum();
  } else if (step == "export") {
    const std::string path = next();
    export_function(path, network(), {zeros({8, 32}, float32)},
                    {split_at_commas(next()), {{0, 0, "batch"}}});
  } else if (step == "import" || step == "network") {
    const Function f = step == "import" ? Function(import_function(next())) : compile(network());
    apply_to_batches(f, split_at_commas(next()));
  } else if (step == "load") {
    cache::load_bundle(next());
  } else if (step == "load_bytes") {
    const std::string bytes = read_file(next());
    cache::load_bundle(std::as_bytes(std::span(bytes)));
  } else if (step == "save") {
    const std::string path = next();
    cache::save_bundle(path, split_at_commas(next()));
  } else {
    throw std::invalid_argument("there is no step " + step);
  }
}

int handled_signals() {
  int count = 0;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action = {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL) ++count;
  }
  return count;
}

void print_process(int handlers_before) {
  const std::string maps = read_file("/proc/self/maps");
  const auto maps_hold = [&](const char* text) { return maps.find(text) != std::string::npos; };
  fmt::print("compiled {}\nloaded {}\nrun {}\n", stats().kernels_compiled, stats().kernels_loaded,
             stats().kernels_run);
  fmt::print("llvm {:d}\nwritable_code {:d}\n", maps_hold("libweft_llvm"), maps_hold(" rwx"));
  fmt::print("nvrtc {:d}\n", maps_hold("libnvrtc"));
  fmt::print("new_handlers {}\n", handled_signals() - handlers_before);
  int workers = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    workers += read_file(task.path() / "comm") == "weft\n" ? 1 : 0;
  }
  fmt::print("workers {}\n", workers);
}

int report(const char* type, const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", type, error.what());
  return 3;
}

}  // namespace

int main(int count, char** arguments) try {
  const int handlers = handled_signals();
  const std::vector<std::string> words(arguments + 1, arguments + count);
  for (std::size_t k = 0; k < words.size();) run_step(words[k++], [&] { return words.at(k++); });
  print_process(handlers);
} catch (const CompileError& error) {
  return report("CompileError", error);
} catch (const DeviceError& error) {
  return report("DeviceError", error);
} catch (const MissingLibrary& error) {
  return report("MissingLibrary", error);
} catch (const IOError& error) {
  return report("IOError", error);
} catch (const ValueError& error) {
  return report("ValueError", error);
}
