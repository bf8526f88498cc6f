// Usage: weft_bench_by_hand [WORKLOAD...]
#include "bench/by_hand/by_hand.hpp"

int main(int argc, char** argv) {
  std::vector<by_hand::Workload> all = by_hand::dense_workloads();
  for (const by_hand::Workload& workload : by_hand::indexed_workloads()) all.push_back(workload);
  return by_hand::time_workloads("by_hand", all, {argv + 1, argv + argc});
}
