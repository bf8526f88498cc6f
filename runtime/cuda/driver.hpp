// The part of the CUDA Driver API that Weft calls.
#pragma once

#include <cuda.h>

#include <string>

#include <weft/error.hpp>

#include "runtime/system/library.hpp"

namespace weft::runtime::cuda {

struct Driver : Library {
  using Library::Library;

  /// Such as "CUDA_ERROR_INVALID_VALUE (invalid argument)".
  std::string describe(CUresult result) const;

  WEFT_IMPORT(cuInit);
  WEFT_IMPORT(cuDriverGetVersion);
  WEFT_IMPORT(cuGetErrorName);
  WEFT_IMPORT(cuGetErrorString);

  WEFT_IMPORT(cuDeviceGetCount);
  WEFT_IMPORT(cuDeviceGet);
  WEFT_IMPORT(cuDeviceGetName);
  WEFT_IMPORT(cuDeviceGetAttribute);
  WEFT_IMPORT(cuDevicePrimaryCtxRetain);
  WEFT_IMPORT(cuCtxPushCurrent);
  WEFT_IMPORT(cuCtxPopCurrent);
  WEFT_IMPORT(cuCtxSynchronize);

  WEFT_IMPORT(cuStreamCreate);
  WEFT_IMPORT(cuStreamGetCtx);
  WEFT_IMPORT(cuStreamSynchronize);
  WEFT_IMPORT(cuStreamWaitEvent);
  WEFT_IMPORT(cuEventCreate);
  WEFT_IMPORT(cuEventRecord);
  WEFT_IMPORT(cuEventSynchronize);

  WEFT_IMPORT(cuMemPoolCreate);
  WEFT_IMPORT(cuMemPoolSetAttribute);
  WEFT_IMPORT(cuMemPoolTrimTo);
  WEFT_IMPORT(cuMemAllocFromPoolAsync);
  WEFT_IMPORT(cuMemFreeAsync);
  WEFT_IMPORT(cuMemAlloc);
  WEFT_IMPORT(cuMemFree);
  WEFT_IMPORT(cuMemHostAlloc);
  WEFT_IMPORT(cuPointerGetAttribute);
  WEFT_IMPORT(cuMemcpyHtoDAsync);
  WEFT_IMPORT(cuMemcpyDtoHAsync);
  WEFT_IMPORT(cuMemcpyDtoDAsync);
  WEFT_IMPORT(cuMemsetD8Async);

  WEFT_IMPORT(cuModuleLoadData);
  WEFT_IMPORT(cuModuleUnload);
  WEFT_IMPORT(cuModuleGetFunction);
  WEFT_IMPORT(cuFuncGetAttribute);
  WEFT_IMPORT(cuLaunchKernel);

  WEFT_IMPORT(cuGraphCreate);
  WEFT_IMPORT(cuGraphDestroy);
  WEFT_IMPORT(cuGraphAddKernelNode);
  WEFT_IMPORT(cuGraphAddMemsetNode);
  WEFT_IMPORT(cuGraphInstantiateWithFlags);
  WEFT_IMPORT(cuGraphExecDestroy);
  WEFT_IMPORT(cuGraphExecKernelNodeSetParams);
  WEFT_IMPORT(cuGraphExecMemsetNodeSetParams);
  WEFT_IMPORT(cuGraphLaunch);

  int version = 0;
  int device_count = 0;
};

/// Opens and initialises the driver on first use. Throws a DeviceError that names the cause and the
/// cure, also in a process that was forked after that.
const Driver& driver();

/// Whether this process was forked from one that had initialised the driver.
bool inherited_driver() noexcept;

}  // namespace weft::runtime::cuda
