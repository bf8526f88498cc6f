// A fault on one rank is raised on all of them, and they then go on together.
#include <stdexcept>

#include "tests/sharded/ranks.hpp"

namespace weft::test {

#define RAISES(Type, words, ...)                                                        \
  CHECK_THROWS_WITH_AS(static_cast<void>(__VA_ARGS__), doctest::Contains(words), Type); \
  CHECK(sum(split(arange(5))).item<int>() == 10)

TEST_CASE("a bad index on one rank") {
  const Sharded x = split(numbers({9}));
  const Sharded indices = sharded::from_local(MPI_COMM_WORLD, array({0, is_last() ? 9 : -9}));
  const std::string place = fmt::format("(on rank {})", ranks() - 1);
  RAISES(IndexError, place.c_str(), take(x, indices));
  RAISES(IndexError, "9", index_add(x, indices, 1));
  const Sharded pending =
      map([](const Array& i, const Array& t) { return t[i]; }, indices, arange(9));
  RAISES(IndexError, "9", sum(pending));
  RAISES(IndexError, "9", eval(pending));
  RAISES(IndexError, "9", halo(pending, {1, 1}));
  RAISES(IndexError, "9", cumsum(pending));
  RAISES(IndexError, "9", all_gather(pending));
  RAISES(IndexError, "9", select(pending, pending > 0));
}

TEST_CASE("ranks that differ") {
  if (ranks() == 1) return;
  const Sharded x = split(numbers({8, 3}));
  const Array odd_shape = numbers({is_last() ? 4 : 3});
  RAISES(ShapeError, "(rows, 4)", sharded::from_local(MPI_COMM_WORLD, odd_shape[newaxis]));
  RAISES(ShapeError, "(4)", split(odd_shape));
  RAISES(ShapeError, "(4,)", x + odd_shape);
  RAISES(DTypeError, "float32", x * ones({}, is_last() ? float32 : float64));
  RAISES(DTypeError, "300", split(numbers({8}, int8)) + (is_last() ? 300 : 1));
  RAISES(ValueError, "max", is_last() ? max(x) : sum(x));
  RAISES(ValueError, "halo", halo(x, {1, is_last() ? 2 : 1}));
  RAISES(ShapeError, "differ", map([](const Array& y) { return y(slice(), slice(0, rank())); }, x));
  const Sharded moved = split(numbers({8, 3}), Split::all_on_last);
  RAISES(ShapeError, "partition", sum(is_last() ? x : moved));
  const sharded::ExchangePlan one(split(arange(3)), x.partition),
      two(split(arange(4)), x.partition);
  RAISES(ValueError, "take", (is_last() ? one : two).take(x));
  const auto total = [](const Sharded& y) { return sum(y); };
  RAISES(ValueError, "derivative", is_last() ? grad(total)(x).local : total(x));
  const auto doubled = [](const Sharded& y) { return y * 2; };
  RAISES(ShapeError, "redistribute", jvp(doubled, x, moved));
  RAISES(ShapeError, "redistribute", vjp(doubled, x, moved));
  const auto centred = [](const Sharded& y) {
    return sum(Sharded{exp(y.local - mean(y)), y.partition});
  };
  RAISES(ValueError, "`local`", grad(centred)(x));
  RAISES(ShapeError, "halos", map(std::plus(), halo(x, {0, 0}), halo(moved, {0, 0})));
}

TEST_CASE("the program's own failure on one rank") {
  const auto fails = [] {
    if (is_last()) throw std::runtime_error("no such file");
  };
  RAISES(Error, "no such file", sharded::together(MPI_COMM_WORLD, fails));
  Sharded x = split(numbers({8}));
  if (is_last()) x.local = numbers({20});
  RAISES(ShapeError, "(20,)", cumsum(x));
}

TEST_CASE("bad arguments") {
  const Sharded x = split(numbers({4, 4})), line = split(numbers({4}));
  RAISES(ShapeError, "()", split(array(1)));
  RAISES(ShapeError, "0-d", sharded::from_local(MPI_COMM_WORLD, array(1)));
  RAISES(ShapeError, "(4,)", x + line);
  RAISES(ShapeError, "(4,)", line + numbers({4, 4}));
  RAISES(ShapeError, "(5,)", line + split(numbers({5})));
  RAISES(ShapeError, "the function gives", map([](const Array& y) { return y.sum(); }, x));
  RAISES(ValueError, "use map", sum(x, 1));
  RAISES(ValueError, "-1", halo(x, {-1, 0}));
  RAISES(DTypeError, "mask", select(x, line));
  RAISES(IndexError, "mask", select(x, split(numbers({5}, bool_))));
  RAISES(DTypeError, "select", take(x, line > 0));
  RAISES(ShapeError, "values", index_add(x, split(arange(4)), line));
  RAISES(DTypeError, "float", index_add(split(arange(4)), split(arange(4)), line));
  RAISES(ShapeError, "2^31", all_gather(split(zeros({1 << 16, 1 << 16}, int8))));
  RAISES(ValueError, "offsets", redistribute(x, {x.partition.communicator, {4}}));
  RAISES(TraceError, "map", compile([](const Sharded& y) { return y + 1; })(split(numbers({1}))));
  RAISES(TraceError, "map",
         fori_loop(0, 2, [&](const Array&, const Array& t) { return t + sum(x); }, 0.0));
  RAISES(sharded::CommunicationError, "NULL", sharded::shard(MPI_COMM_NULL, arange(3)));
  RAISES(sharded::CommunicationError, "no communicator", sum(Sharded()));
}

}  // namespace weft::test
