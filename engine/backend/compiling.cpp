#include "engine/backend/compiling.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "engine/backend/loaded_bundles.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine {
namespace {

constexpr std::size_t compiler_stack_bytes = std::size_t{64} << 20;
/// Twice the size of the compiler module, and far more than one compilation allocates.
constexpr std::size_t compiler_heap_bytes = std::size_t{64} << 20;
constexpr std::size_t max_description_bytes = 4000;

bool has_room_for(std::size_t threads) {
  const std::size_t bytes = threads * (compiler_stack_bytes + compiler_heap_bytes);
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

}  // namespace

std::string describe_miss(std::string_view target, std::string_view reason, std::string_view text) {
  return fmt::format("a kernel for {} is not in the cache{}, and {}:\n{:.{}}{}", target,
                     has_bundles() ? " or in a bundle" : "", reason, text, max_description_bytes,
                     text.size() > max_description_bytes ? "..." : "");
}

runtime::TraceClock::time_point start_event() {
  return runtime::is_tracing() ? runtime::TraceClock::now() : runtime::TraceClock::time_point();
}

void announce(std::string_view kind, const runtime::Digest& key, Origin origin,
              runtime::TraceClock::time_point start) {
  const bool compiled = origin == Origin::compiler;
  ++(compiled ? runtime::counters.kernels_compiled : runtime::counters.kernels_loaded);
  if (!runtime::is_tracing()) return;
  constexpr std::array origins{"bundle", "disk", "compiler"};
  const char* category = compiled ? "compile" : "load";
  runtime::trace({category, fmt::format("{} {}", category, kind),
                  fmt::format(R"("key":"{}","from":"{}")", key.hex(),
                              origins[static_cast<std::size_t>(origin)])},
                 start);
}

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

bool is_dumping() { return !runtime::settings().dump.empty(); }

void dump(const runtime::Digest& key, std::string_view extension, std::string_view text) {
  if (!is_dumping() || text.empty()) return;
  const std::filesystem::path& folder = runtime::settings().dump;
  std::error_code ignored;  // opening the file fails too
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path path = folder / (key.hex() + std::string(extension));
  std::ofstream file(path);
  if (!(file << text).flush()) throw IOError("WEFT_DUMP: cannot write " + path.string());
}

}  // namespace weft::engine
