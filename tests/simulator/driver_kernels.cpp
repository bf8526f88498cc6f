// The stand-in driver's modules and launches. WEFT_SIMULATOR_CACHE names a folder for the kernels.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "tests/simulator/grid.hpp"
#include "tests/simulator/machine.hpp"
#include "tests/simulator/module.hpp"
#include "tests/simulator/traffic.hpp"

using namespace weft_simulator;

struct CUfunc_st {
  CUmodule module;
  const Kernel& kernel;
};

struct CUmod_st {
  CUcontext context;
  Module module;
  std::map<std::string, CUfunc_st> functions{};
  std::shared_ptr<bool> use = std::make_shared<bool>();  ///< each launch and graph has a copy
};

namespace {

void launch(const CUfunc_st& function, unsigned blocks, unsigned threads,
            const std::vector<Word>& arguments) {
  const Memory& memory = function.module->context->memory;
  const auto named_by = [&](std::span<const Word> words) {
    std::vector<const Allocation*> named;
    for (const Word word : words) {
      if (const Allocation* found = memory.find(word, 0)) named.push_back(found);
    }
    return named;
  };
  std::vector<const Allocation*> named = named_by(arguments);
  if (const std::size_t words = function.kernel.entry.pointed_bytes / 8; words > 0) {
    const Access access(named);
    std::ranges::copy(named_by({reinterpret_cast<const Word*>(arguments[0]), words}),
                      std::back_inserter(named));
  }
  try {
    const Traffic traffic(function.kernel, blocks, named);
    const Access access(std::move(named));
    run_grid(function.kernel, blocks, threads, arguments.data());
    access.check_guards();
  } catch (Fault& fault) {
    fault.reason =
        fmt::format("in {}<<<{}, {}>>>, {}", function.kernel.name, blocks, threads, fault.reason);
    throw;
  }
}

/// A cubin runs on the later GPUs of its own generation, and PTX on any later one.
void require_runs_here(const char* image) {
  int target = 0;
  const bool is_cubin = std::sscanf(image, "-arch=sm_%d", &target) == 1;
  require(is_cubin || std::sscanf(image, "-arch=compute_%d", &target) == 1,
          CUDA_ERROR_INVALID_IMAGE, "the image is from a real NVRTC");
  const int gpu = current_context().architecture;
  require(target <= gpu && (!is_cubin || target / 10 == gpu / 10), CUDA_ERROR_NO_BINARY_FOR_GPU,
          "the image is for another GPU");
  require(target != 101 || gpu == 101, CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_101 is for one chip");
  require(setting("DRIVER", 13000) / 1000 >= std::atoi(std::strstr(image, " cuda") + 5),
          CUDA_ERROR_INVALID_IMAGE, "the image is from a later CUDA than the driver's");
}

}  // namespace

Work weft_simulator::launching(const CUDA_KERNEL_NODE_PARAMS& call) {
  const CUfunc_st& function = *call.func;
  const Entry& entry = function.kernel.entry;
  const unsigned blocks = call.gridDimX, threads = call.blockDimX;
  constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
  require(call.gridDimY == 1 && call.gridDimZ == 1 && call.blockDimY == 1 && call.blockDimZ == 1 &&
              call.sharedMemBytes == 0 && call.extra == nullptr,
          CUDA_ERROR_NOT_SUPPORTED, "only one dimension, and static shared memory");
  require(blocks >= 1 && blocks < 1u << 31, invalid, "a grid has 1 to 2^31 - 1 blocks");
  require(threads >= 1 && threads <= std::min(entry.most_threads, 1024u), invalid,
          "the kernel does not allow this many threads");
  require(entry.argument_bytes <= 4096, invalid, "older drivers take 4096 bytes of arguments");
  require(&current_context() == function.module->context, CUDA_ERROR_INVALID_HANDLE,
          "the kernel is another context's");
  std::vector<Word> arguments((entry.argument_bytes + 7) / 8);
  std::memcpy(arguments.data(), call.kernelParams[0], entry.argument_bytes);
  return [&function, blocks, threads, arguments, use = function.module->use] {
    launch(function, blocks, threads, arguments);
  };
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return guarded([&] {
    const std::string_view mark = image_mark, text = static_cast<const char*>(image);
    const char* cache = std::getenv("WEFT_SIMULATOR_CACHE");
    require_runs_here(static_cast<const char*>(image));
    require(cache != nullptr, CUDA_ERROR_FILE_NOT_FOUND, "run this through cuda-simulate");
    const std::string source(text.substr(text.find(mark) + mark.size()));
    *module = new CUmod_st{&current_context(), Module(source, cache, host())};
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return guarded([&] {
    require(module->use.use_count() == 1, CUDA_ERROR_ILLEGAL_STATE,
            "a module is unloaded while in use");
    delete module;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return guarded([&] {
    const Kernel& kernel = module->module.kernel(name);
    *function = &module->functions.try_emplace(name, CUfunc_st{module, kernel}).first->second;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  if (which != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return CUDA_ERROR_INVALID_VALUE;
  *value = static_cast<int>(function->kernel.entry.most_threads);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned dynamic_shared, CUstream stream, void** parameters, void** extra) {
  return guarded([&] {
    checked(stream).add(
        launching({function, blocks, blocks_y, blocks_z, threads, threads_y, threads_z,
                   dynamic_shared, parameters, extra, nullptr, nullptr}));
  });
}
