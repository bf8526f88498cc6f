// The stand-in driver's memory and copies. A context has one pool, whose handle is the context's.
#include <cstring>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;

namespace {

void allocate(CUdeviceptr* address, std::size_t bytes) {
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "0 bytes cannot be allocated");
  *address = current_context().memory.allocate(bytes);
  require(*address != 0, CUDA_ERROR_OUT_OF_MEMORY, "");
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void queue_copy(CUstream stream, std::vector<Span> spans, void* to, const void* from) {
  const std::size_t bytes = spans[0].bytes;
  checked(stream).add(touching(std::move(spans), [=] { std::memcpy(to, from, bytes); }));
}

}  // namespace

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* kind) {
  return guarded([&] {
    require(kind->location.id == 0, CUDA_ERROR_NOT_SUPPORTED, "this device has no pools");
    *pool = reinterpret_cast<CUmemoryPool>(context_of(kind->location.id));
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute which, void* /*value*/) {
  return which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t /*kept*/) {
  return guarded([&] { reinterpret_cast<CUcontext>(pool)->memory.trim(); });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return guarded([&] {
    require(checked(stream).context == reinterpret_cast<CUcontext>(pool), CUDA_ERROR_INVALID_VALUE,
            "the pool is another device's");
    allocate(address, bytes);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return guarded([&] {
    checked(stream).add(
        [address, context = &current_context()] { context->memory.free(address, true); });
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return guarded([&] { allocate(address, bytes); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return guarded([&] { current_context().memory.free(address, false); });
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return guarded([&] {
    static auto& pinned = *new std::deque<std::vector<unsigned char>>;
    current_context();
    *memory = pinned.emplace_back(bytes, poison).data();
  });
}

/// No GPU reaches another's memory, or the host's.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute which, CUdeviceptr address) {
  return guarded([&] {
    require(which == CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CUDA_ERROR_NOT_SUPPORTED,
            "only the device pointer");
    require(current_context().memory.find(address, 1) != nullptr, CUDA_ERROR_INVALID_VALUE, "");
    std::memcpy(value, &address, sizeof address);
  });
}

// The host's side of a copy is put off as well, as if it were pinned.

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return guarded([&] { queue_copy(stream, {{to, bytes}}, pointer(to), from); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return guarded([&] { queue_copy(stream, {{from, bytes}}, to, pointer(from)); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return guarded([&] {
    require(to + bytes <= from || from + bytes <= to, CUDA_ERROR_INVALID_VALUE,
            "a copy's source and destination overlap");
    queue_copy(stream, {{to, bytes}, {from, bytes}}, pointer(to), pointer(from));
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  return guarded([&] { checked(stream).add(filling(to, byte, bytes)); });
}
