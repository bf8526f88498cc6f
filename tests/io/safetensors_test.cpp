// The safetensors format, against a file that its own library wrote.
#include <complex>

#include <doctest/doctest.h>
#include <weft/weft.hpp>

#include "tests/data_file.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::test {
namespace {

std::string file_with(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

TEST_CASE("safetensors: a file from the format's own library") {
  const auto [arrays, metadata] = load_safetensors(data_file("io/fixtures/model.safetensors"));
  CHECK(metadata == std::map<std::string, std::string>{{"format", "np"}});
  CHECK(arrays.size() == 5);
  CHECK(array_equal(arrays.at("weights"), arange(6, float32).reshape({2, 3})));
  CHECK(arrays.at("brain").dtype() == bfloat16);
  CHECK(array_equal(arrays.at("brain"), array({1.5, -2.0})));
  CHECK(array_equal(arrays.at("größe"), array(7)));
  CHECK(array_equal(arrays.at("mask"), array({true, false, true})));
  CHECK(arrays.at("none").shape() == Shape{0, 2});
}

TEST_CASE("safetensors: every dtype comes back, and outlives its file") {
  const ScratchFolder folder;
  std::map<std::string, Array> saved;
  for (int k = 0; k <= int(complex64); ++k) saved[std::to_string(k)] = array({1, 0, 3}, DType(k));
  save_safetensors(folder / "x", saved, {{"a", "\"b\""}});
  const Safetensors loaded = load_safetensors(folder / "x");
  save_safetensors(folder / "x", {});
  CHECK(load_safetensors(folder / "x").arrays.empty());
  CHECK(loaded.metadata.at("a") == "\"b\"");
  for (const auto& [name, x] : saved) {
    CHECK(loaded.arrays.at(name).dtype() == x.dtype());
    CHECK(loaded.arrays.at(name).to_vector<std::complex<double>>() ==
          x.to_vector<std::complex<double>>());
  }
  CHECK_THROWS_AS(save_safetensors(folder / "x", {{"z", zeros({1}, complex128)}}), DTypeError);
  CHECK_THROWS_AS(save_safetensors(folder / "x", {{"\xff", array(1)}}), ValueError);
  CHECK_THROWS_AS(save_safetensors(folder / "x", {{"__metadata__", array(1)}}), ValueError);
}

TEST_CASE("safetensors: elements need not be aligned") {
  const ScratchFolder folder;
  write_file(folder / "x",
             file_with(R"({"x":{"dtype":"I16","shape":[1],"data_offsets":[0,2]}} )", "\1\2"));
  CHECK(load_safetensors(folder / "x").arrays.at("x").item<int>() == 0x201);
}

TEST_CASE("safetensors: a damaged file is an IOError that names the cause") {
  const auto entry = [](const char* dtype, const char* shape, const char* offsets) {
    return file_with(fmt::format(R"({{"x":{{"dtype":"{}","shape":{},"data_offsets":{}}}}})", dtype,
                                 shape, offsets),
                     "1234");
  };
  const std::pair<std::string, const char*> cases[]{
      {"", "only 0 bytes"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"PK\3\4 and so on", "not a safetensors file"},
      {file_with("{}").substr(0, 9), "cut short"},
      {file_with("{"), "damaged"},
      {file_with("[]"), "not a JSON object"},
      {file_with(std::string(100'000, '[')), "nested"},
      {file_with(R"({"x":1,"x":1})"), "twice"},
      {file_with(R"({"x":1})"), "damaged"},
      {entry("F8_E4M3", "[4]", "[0,4]"), "F8_E4M3"},
      {entry("U8", "[-4]", "[0,4]"), "not a list of counts"},
      {entry("U8", "[4294967296,4294967296]", "[0,0]"), "2^48"},
      {entry("U8", "[3]", "[0,4]"), "offsets"},
      {entry("U8", "[4]", "[1,5]"), "cut short"}};
  const ScratchFolder folder;
  for (const auto& [bytes, cause] : cases) {
    write_file(folder / "x", bytes);
    CHECK_THROWS_WITH_AS((void)load_safetensors(folder / "x"), doctest::Contains(cause), IOError);
  }
}

}  // namespace
}  // namespace weft::test
