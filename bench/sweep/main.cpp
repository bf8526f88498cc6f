// Usage: weft_sweep [FILTER [SIZE | DTYPE]...]
// Runs the rows whose names match the regular expression.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <regex>
#include <stdexcept>

#include "bench/sweep/sweep.hpp"

namespace sweep {
namespace {

double microseconds(const std::function<void()>& work, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) work();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

void Sweep::compare(const std::string& name, const std::function<wf::Array()>& weft,
                    const std::function<void()>& plain, const wf::Array& expected) {
  const std::string title = fmt::format("{} {} {}", name, dtype, size);
  if (!std::regex_search(title, std::regex(filter_))) return;
  plain();
  const wf::Array result = weft().eval().flatten();
  if (result.dtype() != expected.dtype() ||
      !wf::array_equal(result, expected.flatten()[wf::slice(0, result.size())])) {
    throw std::runtime_error(title + ": the results differ");
  }
  const int calls = static_cast<int>(std::clamp<int64_t>(1'000'000 / size, 1, 100));
  std::vector<double> ours, theirs;
  const auto take_turns = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      ours.push_back(microseconds([&] { weft().eval(); }, calls));
      theirs.push_back(microseconds(plain, calls));
    }
  };
  const int rounds = size < 1'000'000 ? 15 : size < 50'000'000 ? 5 : 3;
  take_turns(rounds);
  // Noise could decide a close race, so that gets more turns. All of them count.
  if (median(theirs) < 1.2 * median(ours)) take_turns(4 * rounds);
  const double speedup = median(theirs) / median(ours);
  fmt::print("{:<48} {:>11.1f} {:>11.1f} {:>7.2f}\n", title, median(ours), median(theirs), speedup);
  std::fflush(stdout);
  if (size >= 100'000) speedups_.emplace_back(speedup, title);
}

void Sweep::summarise() const {
  if (speedups_.empty()) return;
  double logs = 0;
  for (const auto& [speedup, title] : speedups_) logs += std::log(speedup);
  const auto slow =
      std::ranges::count_if(speedups_, [](const auto& row) { return row.first < 0.9; });
  const auto& [least, title] = *std::ranges::min_element(speedups_);
  fmt::print(
      "\nFrom 100,000 elements up: {} rows, geometric mean {:.2f}, {} under 0.9, least {:.2f} "
      "({})\n",
      speedups_.size(), std::exp(logs / static_cast<double>(speedups_.size())), slow, least, title);
}

}  // namespace sweep

int main(int argc, char** argv) try {
  namespace wf = weft;
  sweep::Sweep sweep(argc > 1 ? argv[1] : "");
  const std::vector all{wf::float32, wf::float64, wf::int32, wf::int64, wf::uint8, wf::float16};
  std::vector<wf::DType> dtypes;
  std::vector<std::int64_t> sizes;
  for (int k = 2; k < argc; ++k) {
    const auto named = std::ranges::find(all, std::string(argv[k]),
                                         [](wf::DType x) { return fmt::format("{}", x); });
    if (named != all.end()) {
      dtypes.push_back(*named);
    } else {
      sizes.push_back(std::max(std::stoll(argv[k]), 1000LL));
    }
  }
  if (dtypes.empty()) dtypes = all;
  if (sizes.empty()) sizes = {1000, 100'003, 10'000'019};

  fmt::print("{:<48} {:>11} {:>11} {:>7}\n", "", "weft, us", "plain, us", "speedup");
  for (const std::int64_t size : sizes) {
    for (const wf::DType dtype : dtypes) {
      sweep.size = size;
      sweep.dtype = dtype;
      sweep::maps(sweep);
      sweep::folds(sweep);
      sweep::indexed(sweep);
    }
  }
  sweep.summarise();
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_sweep: {}\n", error.what());
  return 1;
}
