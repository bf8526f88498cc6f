// Each operation against the same on the whole array, however the rows are split.
#include <cmath>

#include "tests/sharded/ranks.hpp"

namespace weft::test {

TEST_CASE("an array is split, moved and joined, in every dtype") {
  for (int k = 0; k <= static_cast<int>(complex128); ++k) {
    const Array whole = numbers({7, 3}, static_cast<DType>(k));
    CHECK(same(rebalance(split(whole, Split::uneven)), whole));
  }
  const Sharded x = sharded::from_local(MPI_COMM_WORLD, full({rank(), 2}, rank(), int32));
  CHECK(x.shape() == Shape{ranks() * (ranks() - 1) / 2, 2});
  CHECK(x.first_row() == rank() * (rank() - 1) / 2);
  CHECK(same(all_gather(x)(slice(), 1), repeat(arange(ranks(), int32), arange(ranks()))));
  CHECK(rebalance(x).local.shape(0) <= (x.shape()[0] + ranks() - 1) / ranks());
  CHECK(same(split(numbers({0, 3})), numbers({0, 3})));
  CHECK(same(rebalance(split(numbers({5, 0}), Split::uneven)), numbers({5, 0})));
}

TEST_CASE("operators broadcast as on the whole arrays") {
  const Array a = numbers({7, 3}), b = numbers({7, 1}, float32, 1), row = numbers({3}, int32, 2);
  for (const Split how : splits) {
    const Sharded x = split(a, how), y = split(b);
    CHECK(same(x * y - 2, a * b - 2));
    CHECK(same(b + x / 4, b + a / 4));
    CHECK(same(2.5 * -y, 2.5 * -b));
    CHECK(same(where(!(x < row), y, row[newaxis]), weft::where(!(a < row), b, row[newaxis])));
  }
}

TEST_CASE("map takes rows, whole arrays and numbers") {
  const Array a = numbers({7, 3}), w = numbers({3, 7});
  const auto layer = [](const Array& x, Operand bias, const Array& weights) {
    return (x.matmul(weights) + bias).reshape({x.shape(0), -1}).max(1);
  };
  for (const Split how : splits) {
    CHECK(same(map(layer, split(a, how), 2, w), layer(a, 2, w)));
    CHECK(same(map(compile(layer), split(a, how), 2, w), layer(a, 2, w)));
    CHECK(same(map(abs, split(a, how)), abs(a)));
  }
}

TEST_CASE("reductions") {
  for (const Split how : splits) {
    for (const Array& a : {numbers({7, 3}), numbers({7, 3}, int8), numbers({6}, bool_)}) {
      const Sharded x = split(a, how);
      CHECK(same(sum(x), a.sum()));
      CHECK(same(sum(x, 0), a.sum(0)));
      CHECK(same(mean(x, 0), a.mean(0)));
      CHECK(same(mean(x), a.mean()));
      CHECK(same(prod(x, 0), a.prod(0)));
      CHECK(same(min(x + 9), (a + 9).min()));
      CHECK(same(max(x - 9, 0), (a - 9).max(0)));
      CHECK(same(any(x > 5, 0), (a > 5).any(0)));
      CHECK(same(all(x > -2), (a > -2).all()));
    }
    const Array wide = numbers({5, 3, 7001});
    CHECK(same(sum(split(wide, how), 0), wide.sum(0)));
    CHECK(same(max(split(wide, how), 0), wide.max(0)));
  }
  CHECK(std::isnan(max(split(array<double>({1, NAN, 3, 2}))).item<double>()));
  CHECK(same(sum(split(array({2048, 1, 1, 1, 1}, float16), Split::uneven)), array(2052, float16)));
  CHECK(same(sum(split(numbers({4}, complex64))), numbers({4}, complex64).sum()));
  CHECK(same(sum(split(numbers({0, 2})), 0), zeros({2}, float64)));
  CHECK_THROWS_AS(static_cast<void>(max(split(numbers({0, 2})))), ValueError);
}

TEST_CASE("running sums") {
  for (const Split how : splits) {
    for (const Array& a :
         {numbers({9, 2}), numbers({9}, bool_), numbers({0, 2}), numbers({4, 0})}) {
      CHECK(same(cumsum(split(a, how)), a.cumsum()));
      CHECK(same(cumsum(split(a, how), 0), a.cumsum(0)));
    }
  }
  const Array halves = array({2048, 1, 1, 1, 1}, float16);
  CHECK(same(cumsum(split(halves)), halves.cumsum()));
  // A rank that starts with 0 repeats the last sum of the one before it.
  const Array terms = (sin(arange(50, float32) + rank()).abs() * (arange(50) > 0)).eval();
  const Array sums =
      all_gather(cumsum(sharded::from_local(MPI_COMM_WORLD, terms))).reshape({-1, 50});
  CHECK(same(sums(slice(1, {}), 0), sums(slice(0, -1), -1)));
}

TEST_CASE("a halo holds the rows that pad would put there") {
  const Array a = numbers({5, 2}, int32) + arange(5, int32)(slice(), newaxis) * 20;
  const auto check = [&](Split how, const detail::PadWidth& widths, Pad mode) {
    const Sharded x = split(a, how);
    const Array own = halo(x, widths, mode, 99).padded, whole = pad(a, {widths, {0, 0}}, mode, 99);
    const int64_t rows = x.local.shape(0), extra = widths.before.width + widths.after.width;
    if (rows > 0) CHECK(same(own, whole[slice(x.first_row(), x.first_row() + rows + extra)]));
  };
  for (const Split how : splits) {
    for (const Pad mode : {Pad::constant, Pad::edge, Pad::wrap, Pad::reflect, Pad::symmetric}) {
      check(how, {1, 0}, mode);
      check(how, {3, 12}, mode);
    }
    check(how, {{2, Pad::constant, 7}, {2, Pad::edge}}, Pad::wrap);
    const auto moving = [](const Array& u, const Array& v) {
      return sliding_window_view(u, 3, 0).sum(-1) + v;
    };
    CHECK(same(map(moving, halo(split(a, how), {1, 1}), split(a)),
               moving(pad(a, {{1, 1}, {0, 0}}), a)));
  }
}

TEST_CASE("masks") {
  const Array a = numbers({9, 2});
  for (const Split how : splits) {
    for (const Array& mask : {a > 1, a(slice(), 0) < 0, a > 99})
      CHECK(same(select(split(a, how), split(mask)), a[mask]));
  }
}

TEST_CASE("rows are read and added by their positions in the whole array") {
  const Array a = numbers({9, 2}), values = numbers({6, 2, 2}, float64, 3);
  const Array indices = numbers({6, 2}, int16, 1);
  for (const Split how : splits) {
    const Sharded x = split(a, how);
    const sharded::ExchangePlan plan(split(indices, Split::uneven), x.partition);
    CHECK(same(plan.take(x), a[indices]));
    CHECK(same(plan.take(split(arange(9))), arange(9)[indices]));
    CHECK(same(plan.index_add(x, split(values, how)), a.at(indices).add(values)));
    CHECK(same(plan.index_add(x, array({1, 2})), a.at(indices).add(array({1, 2}))));
    CHECK(same(index_add(x, split(indices, how), 1), a.at(indices).add(1)));
    CHECK(same(take(x, split(zeros({0}, uint8))), zeros({0, 2}, float64)));
  }
  const Array full_bin = array({2048}, float16), four = zeros({4}, int32);
  CHECK(same(index_add(split(full_bin), split(four), 1), full_bin.at(four).add(1)));
}

TEST_CASE("only the rows that the manual names are sent") {
  const Sharded x = split(numbers({8 * ranks(), 5}));
  const auto sent_by = [](const auto& work) {
    const int64_t before = bytes_sent;
    static_cast<void>(work());
    return bytes_sent - before;
  };
  constexpr int64_t row = 5 * sizeof(double);
  const int64_t others = ranks() - 1, neighbours = (rank() > 0 ? 1 : 0) + (is_last() ? 0 : 1);
  CHECK(sent_by([&] { return halo(x, {2, 2}); }) == neighbours * 2 * row);
  CHECK(sent_by([&] { return select(x, x * x > 3); }) == 0);
  // Every rank names rows 0 and 1, many times.
  const sharded::ExchangePlan plan(split(arange(100 * ranks()) % 2), x.partition);
  CHECK(sent_by([&] { return plan.take(x); }) == (rank() == 0 ? others * 2 * row : 0));
  CHECK(sent_by([&] { return plan.index_add(x, 1); }) == (rank() == 0 ? 0 : 2 * row));
  const Sharded wide = split(ones({ranks(), 12'000}, float64));
  CHECK(sent_by([&] { return sum(wide, 0); }) == 12'000 / ranks() * others * 8);
}

TEST_CASE("any communicator will do, and the host's messages on it are left alone") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, rank(), &half);
  int word = 0, arrived = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
  const Array a = numbers({5 + rank() % 2});
  const Sharded x = sharded::shard(half, a);
  CHECK(same(take(x, sharded::shard(half, array({4, 0}))), a[array({4, 0})]));
  MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  CHECK(arrived == 0);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  CHECK_THROWS_AS(static_cast<void>(split(numbers({5})) + x), ValueError);
  MPI_Comm_free(&half);
  CHECK_THROWS_AS(static_cast<void>(sum(x)), sharded::CommunicationError);
}

}  // namespace weft::test
