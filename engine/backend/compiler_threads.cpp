#include "engine/backend/compiler_threads.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/system/cpu.hpp"

namespace weft::engine {
namespace {

constexpr std::size_t compiler_stack_bytes = std::size_t{64} << 20;
/// Twice the size of the compiler module, and far more than one compilation allocates.
constexpr std::size_t compiler_heap_bytes = std::size_t{64} << 20;

bool has_room_for(std::size_t threads) {
  const std::size_t bytes = threads * (compiler_stack_bytes + compiler_heap_bytes);
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

}  // namespace

void require_room_to_compile() {
  if (has_room_for(1)) return;
  throw OutOfMemory(fmt::format("compiling a kernel needs {} MiB of free address space",
                                (compiler_stack_bytes + compiler_heap_bytes) >> 20));
}

void run_on_big_stacks(std::size_t count, std::function<void()> work) {
  if (!has_room_for(count)) {
    require_room_to_compile();
    count = 1;
  }
  const auto start = [](void* function) -> void* {
    const runtime::FloatMode mode;
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  std::vector<pthread_t> threads;
  threads.reserve(count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, compiler_stack_bytes);
  int failure = 0;
  while (threads.size() < count && failure == 0) {
    pthread_t thread{};
    failure = pthread_create(&thread, &attributes, start, &work);
    if (failure == 0) threads.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  if (threads.empty()) {
    throw CompileError(
        fmt::format("cannot start a thread to compile on: {}", std::strerror(failure)));
  }
}

std::shared_lock<std::shared_mutex> delay_fork() {
  static std::shared_mutex gate;
  // The child renews the gate, since only the thread that locked it could unlock it.
  [[maybe_unused]] static const int watching_forks =
      pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { std::construct_at(&gate); });
  return std::shared_lock(gate);
}

}  // namespace weft::engine
