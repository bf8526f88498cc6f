// Sharing memory with other array libraries.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include <dlpack/dlpack.h>
#include <weft/creation.hpp>
#include <weft/io.hpp>

#include "engine/evaluate.hpp"
#include "engine/loans.hpp"
#include "engine/ops/fail.hpp"
#include "engine/place.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft {
namespace {

using ops::fail;

/// kDLBool, which headers before DLPack 0.8 lack.
constexpr std::uint8_t bool_code = 6;

std::uint8_t code_of(DType dtype) {
  if (dtype == bool_) return bool_code;
  if (dtype == bfloat16) return kDLBfloat;
  if (detail::is_float(dtype)) return kDLFloat;
  return detail::is_signed(dtype) ? kDLInt : kDLUInt;
}

DType dtype_of(DLDataType type) {
  for (int k = 0; k <= static_cast<int>(float64); ++k) {
    const auto dtype = static_cast<DType>(k);
    if (type.code == code_of(dtype) && type.bits == 8 * itemsize(dtype) && type.lanes == 1) {
      return dtype;
    }
  }
  fail<DTypeError>("from_dlpack", "no dtype has DLPack's code {}, {} bits and {} lanes", type.code,
                   type.bits, type.lanes);
}

Device device_of(DLDevice device) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost: return Device::cpu();
    case kDLCUDA:
    case kDLCUDAManaged: return Device::cuda(device.device_id);
    default:
      fail<DeviceError>("from_dlpack",
                        "the tensor is on a device of DLPack's type {}, which is neither the CPU "
                        "nor CUDA",
                        static_cast<int>(device.device_type));
  }
}

/// Gives a tensor back to its producer, once it has been taken over.
struct Imported {
  Imported() = default;
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;
  ~Imported() {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  }

  DLManagedTensor* tensor = nullptr;
};

/// While it holds the array, no evaluation reuses the array's memory.
struct Exported {
  Array array;
  std::vector<std::int64_t> shape, strides;
  DLManagedTensor tensor{};
};

}  // namespace

Array from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) fail<ValueError>("from_dlpack", "the tensor is null");
  const DLTensor& tensor = managed->dl_tensor;
  const Device device = device_of(tensor.device);
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    fail<ShapeError>("from_dlpack", "the tensor has rank {} and no shape", tensor.ndim);
  }
  const auto list = [&](const std::int64_t* numbers) {
    return Shape(std::span(numbers, numbers != nullptr ? tensor.ndim : 0));
  };
  const auto* data = static_cast<const std::byte*>(tensor.data);
  const auto owner = std::make_shared<Imported>();
  Array x = detail::borrow_pointer(device, data != nullptr ? data + tensor.byte_offset : nullptr,
                                   dtype_of(tensor.dtype), list(tensor.shape), list(tensor.strides),
                                   owner);
  owner->tensor = managed;
  return x;
}

DLManagedTensor* to_dlpack(const Array& given) {
  const Array x = engine::is_strided_loan(detail::Handle::node(given)) ? given.copy() : given;
  const runtime::Buffer& buffer = *engine::stored(x);
  // An empty array's buffer may be anywhere.
  const int place = x.size() > 0 ? buffer.device() : engine::checked_place(x.device());
  x.eval();
  const Shape shape = x.shape();
  auto exported = std::make_unique<Exported>(
      Exported{x, {shape.begin(), shape.end()}, std::vector<std::int64_t>(shape.size(), 1)});
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    exported->strides[axis - 1] = exported->strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  }
  DLTensor& tensor = exported->tensor.dl_tensor;
  tensor.data = buffer.device() == place ? buffer.data() : nullptr;
  tensor.device = place == runtime::on_host ? DLDevice{kDLCPU, 0} : DLDevice{kDLCUDA, place};
  tensor.ndim = x.ndim();
  tensor.dtype = {code_of(x.dtype()), static_cast<std::uint8_t>(8 * itemsize(x.dtype())), 1};
  tensor.shape = exported->shape.data();
  tensor.strides = exported->strides.data();
  exported->tensor.manager_ctx = exported.get();
  exported->tensor.deleter = [](DLManagedTensor* self) {
    const std::unique_ptr<Exported> owned(static_cast<Exported*>(self->manager_ctx));
    // The receiver's kernels may still be queued, and the memory is now free to be overwritten.
    if (const DLDevice device = self->dl_tensor.device; device.device_type == kDLCUDA)
      runtime::cuda::follow_host_later(device.device_id);
  };
  return &exported.release()->tensor;
}

}  // namespace weft
