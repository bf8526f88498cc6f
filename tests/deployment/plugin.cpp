// A library that uses Weft, which the deployment tests open with dlopen, from Python.
#include <cstdint>

#include <weft/weft.hpp>

extern "C" {

std::int64_t sum_of_squares(std::int64_t count) {
  return weft::arange(count).square().sum().item<std::int64_t>();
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
