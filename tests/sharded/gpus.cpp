// Which way the rows of shards on GPUs take. These need a GPU for each of two ranks.
#include "tests/cuda/host_driver.hpp"
#include "tests/sharded/ranks.hpp"

namespace weft::test {
namespace {

/// Moves rows both ways on a communicator of its own, and tells whether MPI carried any.
bool goes_through_host(MPI_Comm communicator, Device device) {
  const int64_t before = bytes_sent;
  const Array whole = numbers({7, 3}).to(device);
  const Sharded x = sharded::shard(communicator, whole);
  const Array order = array({6, 0, 3, 3, 5, 1}).to(device);
  const Sharded rows = take(x, sharded::shard(communicator, order));
  CHECK(rows.local.device() == device);
  CHECK(same(rows, whole[order]));
  CHECK(same(x, whole));
  return bytes_sent > before;
}

struct Duplicate {
  Duplicate() { MPI_Comm_dup(MPI_COMM_WORLD, &communicator); }
  ~Duplicate() { MPI_Comm_free(&communicator); }
  MPI_Comm communicator = MPI_COMM_NULL;
};

TEST_SUITE("two GPUs" * doctest::skip()) {
  TEST_CASE("nccl: it joins ranks that each have a GPU, until the communicator is freed") {
    const Device own = Device::cuda(rank()), other = Device::cuda(1 - rank());
    zeros({1}, float32).to(own).eval();
    const Calls starts("ncclCommInitRank"), ends("ncclCommAbort");
    {
      const Duplicate world;
      CHECK(goes_through_host(world.communicator, is_last() ? Device::cpu() : own));
      CHECK_FALSE(goes_through_host(world.communicator, own));
      CHECK(goes_through_host(world.communicator, other));
      setenv("WEFT_NCCL", is_last() ? "0" : "1", 1);
      CHECK(goes_through_host(world.communicator, own));
      setenv("WEFT_NCCL", is_last() ? "no" : "1", 1);
      CHECK_THROWS_AS(goes_through_host(world.communicator, own), ValueError);
      unsetenv("WEFT_NCCL");
      CHECK_FALSE(goes_through_host(world.communicator, own));
    }
    starts.check(1), ends.check(1);
  }

  TEST_CASE("nccl: shards need not be on the default device") {
    const Duplicate world;
    const auto slope_on = [&](Device device) {
      const Sharded x = sharded::shard(world.communicator, numbers({7}).to(device));
      const Sharded order = sharded::shard(world.communicator, array({6, 0, 3, 3}).to(device));
      const auto ends = [](const Array& v) { return v[slice(0, -2)] * v[slice(2, {})]; };
      const auto loss = [&](const Sharded& y) {
        const Sharded z = map(ends, halo(cumsum(y), {1, 1}, Pad::constant, 2));
        return sum(index_add(z, order, take(y, order)) * select(y, y > -9)) + max(y) + mean(y);
      };
      return all_gather(grad(loss)(x)).to_vector<double>();
    };
    CHECK(slope_on(Device::cuda(1 - rank())) == slope_on(Device::cpu()));
  }

  TEST_CASE("nccl: ranks that share a GPU go through the host, and ask only once") {
    zeros({1}, float32).to(Device::cuda(0)).eval();
    const Calls starts("ncclCommInitRank");
    CHECK(goes_through_host(Duplicate().communicator, Device::cuda(0)));
    starts.check(1);
  }
}

}  // namespace
}  // namespace weft::test
