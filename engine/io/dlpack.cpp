// Sharing memory with other array libraries.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include <dlpack/dlpack.h>
#include <weft/creation.hpp>
#include <weft/io.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/place.hpp"
#include "runtime/cuda/gpu.hpp"

#ifndef DLPACK_MAJOR_VERSION
// Headers before DLPack 1.0 lack it.
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace weft {
namespace {

using ops::fail;

/// kDLBool, which headers before DLPack 0.8 lack.
constexpr std::uint8_t bool_code = 6;

/// Minor versions only add codes and flags, but another major version has another layout.
constexpr std::uint32_t major_version = 1;
constexpr std::uint64_t read_only_flag = 1;

std::uint8_t code_of(DType dtype) {
  if (dtype == bool_) return bool_code;
  if (dtype == bfloat16) return kDLBfloat;
  if (detail::is_complex(dtype)) return kDLComplex;
  if (detail::is_float(dtype)) return kDLFloat;
  return detail::is_signed(dtype) ? kDLInt : kDLUInt;
}

DType dtype_of(DLDataType type) {
  for (int k = 0; k <= static_cast<int>(complex128); ++k) {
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
template <class Managed>
struct Imported {
  Imported() = default;
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;
  ~Imported() {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  }

  Managed* tensor = nullptr;
};

/// While it holds the array, no evaluation reuses the array's memory.
template <class Managed>
struct Exported {
  Array array;
  std::vector<std::int64_t> shape, strides;
  Managed tensor{};
};

template <class Managed>
Array import_tensor(Managed* managed) {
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
  const auto owner = std::make_shared<Imported<Managed>>();
  Array x = detail::borrow_pointer(device, data != nullptr ? data + tensor.byte_offset : nullptr,
                                   dtype_of(tensor.dtype), list(tensor.shape), list(tensor.strides),
                                   owner);
  owner->tensor = managed;
  return x;
}

template <class Managed>
Managed* export_tensor(const Array& given) {
  const Array x = engine::is_strided_loan(detail::Handle::node(given)) ? given.copy() : given;
  const runtime::Buffer& buffer = *engine::stored(x);
  // An empty array's buffer may be anywhere.
  const int place = x.size() > 0 ? buffer.device() : engine::checked_place(x.device());
  x.eval();
  const Shape shape = x.shape();
  auto exported = std::make_unique<Exported<Managed>>(Exported<Managed>{
      x, {shape.begin(), shape.end()}, std::vector<std::int64_t>(shape.size(), 1)});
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
  exported->tensor.deleter = [](Managed* self) {
    const std::unique_ptr<Exported<Managed>> owned(
        static_cast<Exported<Managed>*>(self->manager_ctx));
    // The receiver's kernels may still be queued, and the memory is now free to be overwritten.
    if (const DLDevice device = self->dl_tensor.device; device.device_type == kDLCUDA)
      runtime::cuda::follow_host_later(device.device_id);
  };
  return &exported.release()->tensor;
}

}  // namespace

Array from_dlpack(DLManagedTensor* tensor) { return import_tensor(tensor); }

// Weft never writes to what it borrows, so a read-only tensor is as good as any.
Array detail::from_dlpack_versioned(DLManagedTensorVersioned* tensor) {
  if (tensor != nullptr && tensor->version.major != major_version) {
    fail<ValueError>("from_dlpack", "the tensor is of DLPack {}.{}, but Weft reads {}.x",
                     tensor->version.major, tensor->version.minor, major_version);
  }
  return import_tensor(tensor);
}

DLManagedTensor* to_dlpack(const Array& x) { return export_tensor<DLManagedTensor>(x); }

DLManagedTensorVersioned* to_dlpack_versioned(const Array& x) {
  auto* tensor = export_tensor<DLManagedTensorVersioned>(x);
  tensor->version = {major_version, 0};
  tensor->flags = read_only_flag;
  return tensor;
}

}  // namespace weft
