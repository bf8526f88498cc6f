// The C API, from C++. examples/c/call.c shows that its header is C.
#include <weft.h>

#include <array>

#include "tests/export/exporting.hpp"

namespace weft::test {
namespace {

TEST_CASE_FIXTURE(
    OnCpu, "C API: a call works on the caller's memory, and a failure has a status and a message") {
  const auto pick = [](const Array& x, const Array& i) { return std::pair(x[i] * 2, x[x > 1]); };
  const std::string file = exported_bytes(pick, {uniform({5}), array({0, 1})}, {{}});
  weft_function* f = nullptr;
  CHECK(weft_import_function("absent.weft", &f) == WEFT_IO_ERROR);
  CHECK(weft_import_function(nullptr, &f) == WEFT_VALUE_ERROR);
  CHECK(weft_import_function_bytes(file.data(), file.size() - 1, &f) == WEFT_IO_ERROR);
  CHECK(std::string(weft_error_message()).find("cut short") != std::string::npos);
  REQUIRE(weft_import_function_bytes(file.data(), file.size(), &f) == WEFT_OK);
  CHECK(std::string(weft_signature(f)) == "(float32[n], int32[2]) -> (float32[2], float32[?])");

  std::array x{1.F, 2.F, 3.F};
  std::array i{2, 0};
  std::array<float, 2> picked{};
  std::array<weft_array, 2> in{}, out{};
  in[0].data = x.data(), in[0].bytes = sizeof x, in[1].data = i.data(), in[1].bytes = sizeof i;
  for (const int k : {0, 1}) REQUIRE(weft_describe_argument(f, k, &in[k]) == WEFT_OK);
  CHECK(weft_describe_argument(f, 2, &in[0]) == WEFT_INDEX_ERROR);
  const auto call = [&] { return weft_call(f, in.data(), 2, out.data(), 2); };
  CHECK(in[0].shape[0] == -1);
  CHECK(call() == WEFT_SHAPE_ERROR);
  in[0].shape[0] = 3;
  REQUIRE(weft_describe_results(f, in.data(), 2, out.data(), 2) == WEFT_OK);
  CHECK(out[1].bytes == sizeof x);

  out[0].data = picked.data();
  CHECK(call() == WEFT_SHAPE_ERROR);  // the second has no memory
  out[1].data = x.data();
  i[0] = 3;
  CHECK(call() == WEFT_INDEX_ERROR);
  i[0] = 2, in[1].dtype = WEFT_UINT32;
  CHECK(call() == WEFT_DTYPE_ERROR);
  in[1].dtype = WEFT_INT32, in[0].shape[0] = 4;
  CHECK(call() == WEFT_SHAPE_ERROR);
  in[0].shape[0] = 3;
  CHECK(weft_call(f, in.data(), 1, out.data(), 2) == WEFT_VALUE_ERROR);
  CHECK(weft_call(f, in.data(), 2, nullptr, 2) == WEFT_VALUE_ERROR);
  CHECK(weft_call(nullptr, in.data(), 2, out.data(), 2) == WEFT_VALUE_ERROR);
  CHECK(picked == std::array{0.F, 0.F});

  REQUIRE(call() == WEFT_OK);
  CHECK(picked == std::array{6.F, 2.F});
  CHECK(out[1].shape[0] == 2);
  CHECK(x == std::array{2.F, 3.F, 3.F});
  weft_free_function(f);
}

}  // namespace
}  // namespace weft::test
