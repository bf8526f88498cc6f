// Bad input gets a typed error that names the operation and the numbers.
#include <limits>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

// Whether `error` is of `type` and mentions each of `parts`.
Verdict says(const std::string& error, const char* type,
             std::initializer_list<const char*> parts = {}) {
  bool right = error.starts_with(type);
  for (const char* part : parts) right = right && error.find(part) != std::string::npos;
  return {right ? "" : error};
}

TEST_CASE("shape errors come at the call") {
  const Array x = zeros({2, 3}, float32);
  const Array y = zeros({4}, float32);
  CHECK(says(error_of([&] { return x + y; }), "ShapeError", {"(2, 3)", "(4,)"}));
  CHECK(says(error_of([&] { return x.reshape({7}); }), "ShapeError", {"reshape", "7"}));
  CHECK(says(error_of([&] { return x.sum(5); }), "ShapeError", {"sum", "5"}));
  CHECK(says(error_of([&] { return x.cumsum(-3); }), "ShapeError", {"cumsum", "-3"}));
  CHECK(says(error_of([&] { return concatenate({x, y}); }), "ShapeError", {"concatenate"}));
  CHECK(says(error_of([&] { return x.index_add(0, array({0}), y); }), "ShapeError", {"index_add"}));
  CHECK(says(error_of([&] { return x.shape(2); }), "ShapeError", {"2"}));
  CHECK(says(error_of([&] { return x.shape()[-3]; }), "ShapeError", {"-3"}));
  CHECK(says(error_of([&] { return array({1, 2, 3}, {2, 2}); }), "ShapeError", {"(2, 2)"}));
  CHECK(says(error_of([&] { return array({{1, 2}, {3}}); }), "ShapeError"));
}

TEST_CASE("an axis is not cut down to 32 bits") {
  const Array x = zeros({2, 3}, float32);
  constexpr int64_t wraps_to_zero = int64_t{1} << 32;
  CHECK(says(error_of([&] { return x.sum(wraps_to_zero); }), "ShapeError"));
  CHECK(says(error_of([&] { return x.cumsum(wraps_to_zero); }), "ShapeError"));
  CHECK(says(error_of([&] { return x.sort(~std::size_t{0}); }), "ShapeError"));
}

TEST_CASE("dtype errors come at the call") {
  const Array bytes = zeros({3}, int8);
  const Array reals = zeros({3}, float32);
  CHECK(says(error_of([&] { return bytes + 300; }), "DTypeError", {"300", "int8"}));
  CHECK(says(error_of([&] { return reals & reals; }), "DTypeError", {"float32"}));
  CHECK(says(error_of([&] { return bytes[reals]; }), "DTypeError", {"astype"}));
  CHECK(says(error_of([&] { return bytes.at(0).add(reals[0]); }), "DTypeError", {"int8"}));
  CHECK(says(error_of([&] { return array({300}, uint8); }), "DTypeError", {"300", "uint8"}));
  CHECK(says(error_of([&] { return reals.span<double>(); }), "DTypeError", {"float32"}));
}

TEST_CASE("indices that are known to be bad are refused at the call") {
  const Array x = zeros({2, 3}, float32);
  CHECK(says(error_of([&] { return x(0, 3); }), "IndexError", {"index 3", "axis 1", "size 3"}));
  CHECK(says(error_of([&] { return x(0, 0, 0); }), "IndexError", {"3"}));
  CHECK(says(error_of([&] { return x[zeros({5}, bool_)]; }), "IndexError", {"5", "2"}));
  CHECK(says(error_of([&] { return x[slice(0, 1, 0)]; }), "ValueError", {"step"}));
}

TEST_CASE("rank stops at 32 and size at 2^48") {
  constexpr int64_t limit = int64_t{1} << 48;
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  const Array deep = zeros(std::vector<int>(32, 1), int8);
  const Array vast = zeros({limit}, int8);
  const Array pair = zeros({2}, int8);
  const std::vector<std::function<Array()>> too_large{
      [&] { return zeros(std::vector<int>(33, 1), int8); },
      [&] { return expand_dims(deep, 0); },
      [&] { return deep[newaxis]; },
      [&] { return stack({deep, deep}); },
      [&] { return zeros({limit + 1}, int8); },
      [&] { return zeros({int64_t{1} << 32, int64_t{1} << 32}, int8); },
      [&] { return zeros({~std::size_t{0}}, int8); },
      [&] { return vast(slice(), newaxis) + pair; },
      [&] { return concatenate({vast, pair}); },
      [&] { return pair.reshape({most, most, 2}); },  // the product wraps to 2
      [&] { return tile(pair, {most}); },
      [&] { return repeat(pair, most); },
      [&] { return pad(pair, {{most, most}}); },
      [&] { return arange(-most, most); },
      [&] { return eye(int64_t{1} << 32, int8); },
  };
  for (std::size_t k = 0; k < too_large.size(); ++k) {
    CAPTURE(k);
    CHECK(says(error_of(too_large[k]), "ShapeError"));
  }
  CHECK(holds(vast[-1], {0}));
}

TEST_CASE("an array that no address space holds is OutOfMemory, and the engine goes on") {
  const Array x = array({1.0, 2.0});
  const int64_t live = stats().bytes_live;
  const Array vast = x.broadcast_to({int64_t{1} << 47, 2}) + 1;
  CHECK_THROWS_AS(vast.eval(), OutOfMemory);
  CHECK(stats().bytes_live <= live + kib);
  CHECK(holds(vast[-1], {2, 3}));
}

TEST_CASE("reads and borrows must fit") {
  const Array x = array({1.5f, 2.5f});
  std::vector<float> three(3);
  std::vector<int> integers(2);
  CHECK(says(error_of([&] { return x.item<float>(); }), "ShapeError", {"item"}));
  CHECK(says(error_of([&] { x.copy_to(three); }), "ShapeError", {"copy_to", "3"}));
  CHECK(says(error_of([&] { x.copy_to(integers); }), "DTypeError", {"copy_to"}));
  CHECK_THROWS_AS(borrow(three, {4}).eval(), Error);
  CHECK_THROWS_AS(borrow(three, {2}, {3}).eval(), Error);
  CHECK_THROWS_AS(borrow(three.data(), {3}, {1, 1}).eval(), Error);
  CHECK_THROWS_AS(borrow(static_cast<const float*>(nullptr), {3}).eval(), ValueError);
}

TEST_CASE("bad settings and arguments are a ValueError") {
  CHECK_THROWS_AS(set_threads(-1), ValueError);
  CHECK(says(error_of([] { return arange(0, 5, 0); }), "ValueError", {"arange"}));
  CHECK_THROWS_AS(arange(std::numeric_limits<double>::quiet_NaN()).eval(), ValueError);
}

}  // namespace
}  // namespace weft::test
