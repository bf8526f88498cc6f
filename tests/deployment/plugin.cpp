// A library that uses Weft, which the deployment tests open with dlopen, from Python.
#include <cstdint>

#include <weft/weft.hpp>

extern "C" {

std::int64_t sum_of_squares(std::int64_t count) {
  return weft::arange(count).square().sum().item<std::int64_t>();
}

/// Compares products that are large enough for BLAS with the same in integers.
bool multiplies_rightly() {
  const weft::Array a = (weft::arange(90 * 110) % 7).reshape({90, 110});
  const weft::Array b = (weft::arange(130 * 110) % 5).reshape({130, 110});
  const auto product = [&](weft::DType dtype) {
    return matmul(a.astype(dtype).eval(), b.astype(dtype).eval().transpose()).to_vector<int>();
  };
  const auto expected = product(weft::int64);
  return product(weft::float32) == expected && product(weft::float64) == expected;
}

DLManagedTensor* pass_through(DLManagedTensor* x) { return weft::to_dlpack(weft::from_dlpack(x)); }

DLManagedTensor* add_to_itself(DLManagedTensor* tensor) {
  const weft::Array x = weft::from_dlpack(tensor);
  return weft::to_dlpack(x + x);
}

/// Null if the tensor is refused.
DLManagedTensorVersioned* pass_through_versioned(DLManagedTensorVersioned* x) try {
  return weft::to_dlpack_versioned(weft::from_dlpack(x));
} catch (const weft::ValueError&) {
  return nullptr;
}
}
