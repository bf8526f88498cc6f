// The C++ face of the library: what compiles and what must not, and how values get in and out.
#include <array>
#include <list>
#include <sstream>
#include <type_traits>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

// A requires-expression is only ever false inside a template, so each rule takes its argument's
// type.
template <class T>
concept SumAxis = requires(Array x, T axis) { x.sum(axis); };
template <class T>
concept ScanAxis = requires(Array x, T axis) { x.cumsum(axis); };
template <class T>
concept SortAxis = requires(Array x, T axis) { x.sort(axis); };
template <class T>
concept Extent = requires(T n) { zeros({n, 2}, float32); };
template <class T>
concept Count = requires(T n) { eye(n, float32); };
template <class T>
concept SliceBound = requires(T n) { slice(n, n, n); };
template <class T>
concept Shift = requires(Array x, T n) { roll(x, n); };

template <class T>
constexpr bool serves_everywhere =
    SumAxis<T> && ScanAxis<T> && SortAxis<T> && Extent<T> && Count<T> && SliceBound<T> && Shift<T>;
template <class T>
constexpr bool serves_nowhere = !(SumAxis<T> || ScanAxis<T> || SortAxis<T> || Extent<T> ||
                                  Count<T> || SliceBound<T> || Shift<T>);

static_assert(serves_everywhere<int> && serves_everywhere<std::size_t>);
static_assert(serves_everywhere<std::uint8_t> && serves_everywhere<long long>);
static_assert(serves_nowhere<bool> && serves_nowhere<float> && serves_nowhere<double>);

template <class T>
concept Subscript = requires(Array x, T index) { x(index), x(0, index), x[index], x.at(index); };
template <class T>
concept AnySubscript = requires(Array x, T index) { x(index); } || requires(Array x, T index) {
  x(0, index);
} || requires(Array x, T index) { x[index]; } || requires(Array x, T index) { x.at(index); };
static_assert(Subscript<int> && Subscript<std::size_t> && Subscript<bool>);
static_assert(Subscript<Slice> && Subscript<NewAxis> && Subscript<Ellipsis> && Subscript<Array>);
static_assert(!AnySubscript<double> && !AnySubscript<const char*>);

template <class T>
concept Source = requires(const T& values) { array(values); };
static_assert(Source<float> && Source<std::vector<int>> && Source<std::list<double>>);
static_assert(!Source<char[4]> && !Source<std::string> && !Source<std::vector<std::string>>);

template <class T>
concept Lends = requires(T&& values) { borrow(std::forward<T>(values)); };
static_assert(Lends<std::vector<float>&> && Lends<std::span<const int>>);
static_assert(!Lends<std::vector<float>> && !Lends<std::list<float>&>);

template <class T>
concept Receives = requires(Array x, T& destination) { x.copy_to(destination); };
static_assert(Receives<std::vector<float>> && Receives<int[3]>);
static_assert(!Receives<const std::vector<float>> && !Receives<std::list<float>>);

template <class A>
concept AssignsToElement = requires(A x) { x(0) = x; } || requires(A x) { x[0] += 1; };
template <class A>
concept SpansTemporary = requires(A x) { (x + 1).template span<float>(); };
template <class A>
concept TakesBracedRows = requires(A x) { x.at({0, 2}); };
template <class A>
concept TakesBareAxis = requires(A x) { max(x, 0); } || requires(A x) { min(x, 0); };
template <class A>
concept TakesBracedAxis = requires(A x) { max(x, {0}), min(x, {0, 1}); };
static_assert(!AssignsToElement<Array> && !SpansTemporary<Array> && !TakesBracedRows<Array>);
static_assert(!TakesBareAxis<Array> && TakesBracedAxis<Array>);

static_assert(!std::is_constructible_v<bool, Array>);  // `if (x == y)` would say nothing
static_assert(std::is_nothrow_move_constructible_v<Array> &&
              std::is_nothrow_move_assignable_v<Array>);
static_assert(!std::is_copy_constructible_v<ScopedDevice>);
static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_base_of_v<Error, IndexError>);

TEST_CASE("a new or moved-from array is an empty float32") {
  Array source = array({1, 2});
  const Array target = std::move(source);
  CHECK(holds(target, {1, 2}));
  for (const Array& x : {Array(), source}) {  // NOLINT(bugprone-use-after-move)
    CHECK(x.shape() == Shape{0});
    CHECK(x.dtype() == float32);
    CHECK(holds(x + 1, {}));
    CHECK(holds(x.sum(), {0}));
  }
}

TEST_CASE("the dtype of an array is its C++ element type's") {
  CHECK(array({1, 2}).dtype() == int32);
  CHECK(array({1.0f}).dtype() == float32);
  CHECK(array(2.5).dtype() == float64);
  CHECK(array(std::vector<bool>{true, false}).dtype() == bool_);
  CHECK(array(std::array<std::uint16_t, 2>{}).dtype() == uint16);
  CHECK(array({1LL}).dtype() == int64);
  CHECK(array({1, 2}, float16).dtype() == float16);
  CHECK(arange(3).dtype() == int64);
  CHECK(arange(3.0f).dtype() == float64);
}

TEST_CASE("a C++ number is weak, whatever its type") {
  const Array bytes = array({1}, int8);
  CHECK((bytes + std::size_t{1}).dtype() == int8);
  CHECK((bytes * 1.0f).dtype() == float64);
  CHECK((array({1.0f}) * 2.0).dtype() == float32);
  CHECK((bytes + array(1)).dtype() == int32);
}

TEST_CASE("braces and ranges give shapes") {
  CHECK(array(1).shape() == Shape{});
  CHECK(array({{1, 2, 3}, {4, 5, 6}}).shape() == Shape{2, 3});
  CHECK(array({{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}).shape() == Shape{2, 2, 2});
  CHECK(holds(array({1, 2, 3, 4}, {2, 2})[1], {3, 4}));
  CHECK(holds(array(std::list<int>{1, 2, 3, 4}, {2, 2})(slice(), 0), {1, 3}));

  const std::size_t rows = 2;
  const Array x = zeros({rows, 3}, int8);
  CHECK(x.shape(-1) == 3);
  CHECK(x.shape()[-2] == 2);
  CHECK(x.ndim() == 2);
  CHECK(x.size() == 6);
  CHECK(x.device() == default_device());
  CHECK(x.sum({}).shape() == Shape{});
  CHECK(x.sum(std::vector<int>{}).shape() == Shape{2, 3});
}

TEST_CASE("reading converts") {
  const Array x = array({-1.75, 0.0, 300.5});
  CHECK(x.to_vector<int>() == std::vector<int>{-1, 0, 300});
  CHECK(x.to_vector<bool>() == std::vector<bool>{true, false, true});
  CHECK(x[slice(2, 3)].item<float>() == 300.5f);
  std::array<double, 3> destination{};
  arange(3, int8).copy_to(destination);
  CHECK(destination == std::array<double, 3>{0, 1, 2});
}

TEST_CASE("compound assignment rebinds one handle") {
  Array x = array({1, 2}, int8);
  const Array before = x;
  x += x;
  x *= 3;
  CHECK(holds(x, {6, 12}));
  CHECK(holds(before, {1, 2}));
  CHECK_THROWS_AS(x += 0.5, DTypeError);
  CHECK(holds(x, {6, 12}));
}

TEST_CASE("the logical operators work on each element") {
  const Array a = array({0, 0, 2, 2});
  const Array b = array({0.0, 0.5, 0.0, 0.5});
  CHECK(holds(a && b, {0, 0, 0, 1}));
  CHECK(holds(a || b, {0, 1, 1, 1}));
  CHECK(holds(!a, {1, 1, 0, 0}));
}

TEST_CASE("rank 32 works") {
  std::vector<int> extents(32, 1);
  extents[0] = extents[17] = extents[31] = 2;
  const Array x = arange(8).reshape(extents);
  CHECK(holds((x.transpose() + 1).cumsum(0).sum(31), {6, 10, 14, 22}));
}

TEST_CASE("streams and fmt print alike") {
  const ScopedDevice on_cpu(Device::cpu());
  const Array x = arange(6).reshape({2, 3});
  std::ostringstream stream;
  stream << x << ' ' << x.shape() << ' ' << x.dtype() << ' ' << x.device();
  CHECK(stream.str() == fmt::format("{} {} {} {}", x, x.shape(), x.dtype(), x.device()));
  CHECK(stream.str() == "[[0 1 2]\n [3 4 5]] (2, 3) int64 cpu");
}

TEST_CASE("arrays print as in NumPy") {
  const auto text = [](const Array& x) { return fmt::format("{}", x); };
  CHECK(text(array(2.5)) == "2.5");
  CHECK(text(array({true, false})) == "[ True False]");
  CHECK(text(array({-10, 5})) == "[-10   5]");
  CHECK(text(array({1.0, 2.5, -0.125})) == "[ 1.     2.5   -0.125]");
  CHECK(text(array({0.1f, 2.0f})) == "[0.1 2. ]");
  CHECK(text(array({0.1}, float16)) == "[0.1]");
  CHECK(text(array({1.0 / 3})) == "[0.33333333]");
  CHECK(text(array({1e-5, 1.5})) == "[1.0e-05 1.5e+00]");
  CHECK(text(array({0.0, 1.0, -1.0, 4.0}) / array({0, 0, 0, 2})) == "[ nan  inf -inf   2.]");
  CHECK(text(zeros({0, 3}, float32)) == "[]");
  CHECK(text(arange(4).reshape({2, 1, 2})) == "[[[0 1]]\n\n [[2 3]]]");
  CHECK(text(arange(2000)) == "[   0    1    2 ... 1997 1998 1999]");
  CHECK(text(arange(2000).reshape({2, 1000})) ==
        "[[   0    1    2 ...  997  998  999]\n [1000 1001 1002 ... 1997 1998 1999]]");
  CHECK(text(arange(1000, 1016)) ==
        "[1000 1001 1002 1003 1004 1005 1006 1007 1008 1009 1010 1011 1012 1013\n 1014 1015]");
}

}  // namespace
}  // namespace weft::test
