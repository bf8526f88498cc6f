#include <array>
#include <cstdint>
#include <fstream>
#include <string>

#include <doctest/doctest.h>
#include <weft/weft.hpp>

#include "tests/data_file.hpp"

namespace {

namespace wf = weft;

TEST_CASE("arrays print as NumPy prints them") {
  const auto arrays = wf::load_npz(weft::test::data_file("io/fixtures/printing.npz"));
  std::ifstream texts(weft::test::data_file("io/fixtures/printing.txt"));
  REQUIRE(arrays.size() > 250);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    std::string expected;
    getline(texts, expected, ';').ignore();
    CAPTURE(index);
    CHECK(fmt::format("{}", arrays.at(std::to_string(index))) == expected);
  }
}

TEST_CASE("bfloat16 prints as the float32 of the same value") {
  const std::array<std::uint16_t, 2> bits{0x3dcd, 0xc040};
  const void* data = bits.data();
  CHECK(fmt::format("{}", wf::borrow(data, {2}, wf::bfloat16)) == "[ 0.10009766 -3.        ]");
}

TEST_CASE("printing evaluates a lazy array") {
  CHECK(fmt::format("{}", wf::arange(6).reshape({2, 3}).transpose() * 2) ==
        "[[ 0  6]\n [ 2  8]\n [ 4 10]]");
}

}  // namespace
