// The same running sum, on however many ranks there are.
#include <iostream>

#include <weft/sharded.hpp>
#include <weft/weft.hpp>

int main() {
  MPI_Init(nullptr, nullptr);
  const auto x = weft::sharded::shard(MPI_COMM_WORLD, weft::array({1, 2, 3}));
  std::cout << all_gather(cumsum(x * 2)) << '\n';
  MPI_Finalize();
}
