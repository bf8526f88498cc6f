// How both C++ programs pick workloads, time them and report.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// The workloads with the given names, or all of them if there are no names.
template <class Workload>
std::vector<Workload> select(const std::vector<Workload>& all, std::span<char* const> names) {
  std::vector<Workload> chosen;
  for (const char* name : names) {
    const auto found = std::ranges::find(all, std::string(name), &Workload::name);
    if (found == all.end())
      throw std::invalid_argument(std::string("no workload is named ") + name);
    chosen.push_back(*found);
  }
  return names.empty() ? all : chosen;
}

template <class Call>
double milliseconds_per_call(const Call& call, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < calls; ++k) {
    call();
    asm volatile("" ::: "memory");
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

/// Prints `peer workload warm_ms first_ms`, where the warm time is a median.
template <class Call>
void report(const char* peer, const std::string& workload, const Call& call) {
  const double first = milliseconds_per_call(call, 1);
  const int calls =
      workload.starts_with("small_chain") ? 2000 : 1;  // one is too brief for the clock
  std::vector<double> warm;
  for (double spent = 0; warm.size() < 3 || (warm.size() < 21 && spent < 1500);) {
    spent += calls * warm.emplace_back(milliseconds_per_call(call, calls));
  }
  std::ranges::sort(warm);
  std::printf("%s %s %.5g %.5g\n", peer, workload.c_str(), warm[warm.size() / 2], first);
  std::fflush(stdout);
}

}  // namespace bench
