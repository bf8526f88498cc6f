#include "tests/simulator/machine.hpp"
#include "tests/simulator/traffic.hpp"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace weft_simulator {
namespace {

/// So much work may wait on a stream, with the memory that it is to free.
constexpr std::size_t longest_queue = 64;

struct Machine {
  std::mutex mutex;
  std::deque<CUctx_st> contexts;
  std::map<std::string_view, long> calls;
};
Machine& machine = *new Machine;

}  // namespace

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(fmt::format("WEFT_SIMULATOR_{}", name).c_str());
  return text != nullptr ? std::atoi(text) : otherwise;
}

std::deque<CUctx_st>& contexts() { return machine.contexts; }

ContextStack& context_stack() {
  thread_local constinit ContextStack stack{};
  return stack;
}

CUresult guarded(const Work& body, const char* function) {
  const std::scoped_lock lock(machine.mutex);
  try {
    ++machine.calls[function];
    const char* refused = std::getenv("WEFT_SIMULATOR_REFUSE");
    require(refused == nullptr || std::strcmp(refused, function) != 0, CUDA_ERROR_INVALID_VALUE,
            "");
    body();
    return CUDA_SUCCESS;
  } catch (const Fault& fault) {
    if (!fault.reason.empty()) fmt::print(stderr, "simulator: {}\n", fault.reason);
    return fault.code;
  } catch (const std::exception& error) {
    fmt::print(stderr, "simulator: {}\n", error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

CUcontext context_of(CUdevice device) {
  require(!machine.contexts.empty(), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  require(device >= 0 && device < std::ssize(machine.contexts), CUDA_ERROR_INVALID_DEVICE,
          "there is no such device");
  return &machine.contexts[device];
}

CUctx_st& current_context() {
  const ContextStack& stack = context_stack();
  require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  CUctx_st& context = *stack.contexts[stack.depth - 1];
  require(context.failure == CUDA_SUCCESS, context.failure, "");
  return context;
}

CUstream_st& checked(CUstream stream) {
  CUctx_st& context = current_context();
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return context.streams.front();
  require(stream != CU_STREAM_PER_THREAD, CUDA_ERROR_NOT_SUPPORTED, "no per-thread streams");
  require(!stream->destroyed, CUDA_ERROR_INVALID_HANDLE, "the stream has been destroyed");
  require(stream->context == &context, CUDA_ERROR_INVALID_CONTEXT,
          "the stream is another context's");
  return *stream;
}

Work touching(std::vector<Span> spans, Work work) {
  return [context = &current_context(), spans = std::move(spans), work = std::move(work)] {
    std::vector<const Allocation*> touched;
    for (const auto& [address, bytes] : spans) {
      touched.push_back(context->memory.find(address, bytes));
      require(touched.back() != nullptr, CUDA_ERROR_ILLEGAL_ADDRESS,
              "a copy or a product goes outside the device's buffers");
      Traffic::count_copy(bytes);
    }
    const Access access(std::move(touched));
    work();
  };
}

Work filling(CUdeviceptr address, unsigned char byte, std::size_t bytes) {
  return touching({{address, bytes}},
                  [=] { std::memset(reinterpret_cast<void*>(address), byte, bytes); });
}

}  // namespace weft_simulator

using namespace weft_simulator;

void CUstream_st::add(Work work) {
  if (queue.size() >= longest_queue) finish();
  queue.push_back(std::move(work));
}

void CUstream_st::advance(std::size_t count) {
  try {
    while (done < count) {
      const Work work = std::move(queue.front());
      queue.pop_front();
      ++done;
      work();
    }
  } catch (const Fault& fault) {
    context->failure = fault.code;
    throw;
  }
}

long weft_simulator_calls(const char* function) {
  const std::scoped_lock lock(machine.mutex);
  const auto found = machine.calls.find(function);
  return found != machine.calls.end() ? found->second : 0;
}
