#include "engine/cpu_kernels.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include <fmt/core.h>
#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "codegen/cpu/math_library.hpp"
#include "engine/compiler_module.hpp"
#include "engine/compiling.hpp"
#include "ir/print.hpp"
#include "runtime/counters.hpp"
#include "runtime/cpu.hpp"
#include "runtime/digest.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;
using SharedCode = std::shared_ptr<const runtime::Code>;

/// Each kernel is a mapping, and Linux allows a process about 65,000.
constexpr std::size_t max_kernels_in_memory = 4096;
constexpr std::size_t max_description_bytes = 4000;

/// The kernels used most recently.
class MemoryCache {
 public:
  SharedCode find(const Digest& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = positions_.find(key);
    if (found == positions_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  void add(const Digest& key, SharedCode code) {
    Entries entry{{key, std::move(code)}};
    const std::scoped_lock lock(mutex_);
    if (!positions_.emplace(key, entry.begin()).second) return;
    entries_.splice(entries_.begin(), entry);
    if (entries_.size() > max_kernels_in_memory) {
      positions_.erase(entries_.back().first);
      entries_.pop_back();
    }
  }

 private:
  using Entries = std::list<std::pair<Digest, SharedCode>>;

  std::mutex mutex_;
  Entries entries_;  ///< newest first
  std::unordered_map<Digest, Entries::iterator> positions_;
};

MemoryCache& memory_cache() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static MemoryCache& cache = *new MemoryCache;
  return cache;
}

/// Makes `fork` wait while it lives. A child would otherwise inherit, from threads that it does not
/// have, the locks of the caches and those inside LLVM.
[[nodiscard]] std::shared_lock<std::shared_mutex> delay_fork() {
  static std::shared_mutex gate;
  // The child renews the gate, since only the thread that locked it could unlock it.
  [[maybe_unused]] static const int watching_forks =
      pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { std::construct_at(&gate); });
  return std::shared_lock(gate);
}

/// One distinct kernel of a call.
struct Request {
  const ir::Kernel* kernel = nullptr;
  std::string text;
  Digest key;
  SharedCode code{};
  std::exception_ptr failure{};
};

[[noreturn]] void fail(const Request& request, std::string_view reason) {
  throw CompileError(fmt::format("a kernel is not in the cache, and {}:\n{:.{}}{}", reason,
                                 request.text, max_description_bytes,
                                 request.text.size() > max_description_bytes ? "..." : ""));
}

void adopt(Request& request, std::span<const std::byte> image, std::atomic<std::int64_t>& counter) {
  request.code = std::make_shared<const runtime::Code>(image);
  memory_cache().add(request.key, request.code);
  ++counter;
}

bool find_in_memory(Request& request) {
  request.code = memory_cache().find(request.key);
  return request.code != nullptr;
}

bool find_on_disk(Request& request) {
  const auto image = runtime::disk_cache().load(request.key);
  if (image) adopt(request, *image, runtime::counters.kernels_loaded);
  return image.has_value();
}

std::vector<std::byte> compile(const Request& request, const codegen::Compiler& compiler) {
  codegen::Compilation result = compiler.compile(*request.kernel, cpu_target(), is_dumping());
  dump(request.key, ".ll", result.llvm_ir);
  dump(request.key, ".s", result.assembly);
  if (result.image.empty()) fail(request, fmt::format("it does not compile ({})", result.error));
  return std::move(result.image);
}

void fill(Request& request, const codegen::Compiler& compiler) {
  if (request.code) {
    compile(request, compiler);  // for its listings
    return;
  }
  const auto lock = runtime::disk_cache().lock(request.key);
  // Whoever held the lock may have done the work.
  if (find_in_memory(request) || find_on_disk(request)) return;
  const std::vector<std::byte> image = compile(request, compiler);
  runtime::disk_cache().store(request.key, image);
  adopt(request, image, runtime::counters.kernels_compiled);
}

/// Takes what the caches hold, and gives the requests that need the compiler.
std::vector<Request*> look_up(std::span<Request> requests) {
  const auto no_fork = delay_fork();
  std::vector<Request*> pending;
  for (Request& request : requests) {
    if (find_in_memory(request)) continue;
    dump(request.key, ".kernel", request.text);
    if (!find_on_disk(request) || is_dumping()) pending.push_back(&request);
  }
  return pending;
}

void compile_all(std::span<Request* const> pending) {
  const codegen::Compiler* compiler = nullptr;
  try {
    compiler = &open_compiler();
  } catch (const CompileError& error) {
    for (const Request* request : pending) {
      if (!request->code) fail(*request, error.what());
    }
    return;  // only listings were wanted
  }
  const auto threads = std::min<std::size_t>(pending.size(), runtime::thread_count());
  const auto no_fork = delay_fork();
  std::atomic<std::size_t> next = 0;
  run_on_big_stacks(threads, [&] {
    for (std::size_t i = next++; i < pending.size(); i = next++) {
      try {
        fill(*pending[i], *compiler);
      } catch (...) {
        pending[i]->failure = std::current_exception();
      }
    }
  });
  for (const Request* request : pending) {
    if (request->failure) std::rethrow_exception(request->failure);
  }
}

codegen::Target choose_target() {
  const int available = runtime::cpu_level();
  const int wanted = runtime::settings().target_level.value_or(available);
  if (wanted > available) {
    throw ValueError(fmt::format("WEFT_TARGET is x86-64-v{}, but this machine is only x86-64-v{}",
                                 wanted, available));
  }
  return {wanted};
}

}  // namespace

codegen::Target cpu_target() {
  static const codegen::Target target = choose_target();
  return target;
}

const void* math_library() { return codegen::math_table(cpu_target()); }

std::vector<SharedCode> load_cpu_kernels(std::span<const ir::Kernel* const> kernels) {
  const runtime::FloatMode mode;
  const std::string setting =
      fmt::format("{} x86-64-v{}\n", codegen::build_hash, cpu_target().level);
  std::vector<Request> requests;
  std::unordered_map<Digest, std::size_t> positions;
  std::vector<std::size_t> request_of_kernel;
  for (const ir::Kernel* kernel : kernels) {
    std::string text = ir::print(*kernel);
    const Digest key = Digest::of(setting + text);
    const auto [position, is_new] = positions.emplace(key, requests.size());
    if (is_new) requests.push_back({.kernel = kernel, .text = std::move(text), .key = key});
    request_of_kernel.push_back(position->second);
  }

  if (const std::vector<Request*> pending = look_up(requests); !pending.empty()) {
    compile_all(pending);
  }

  std::vector<SharedCode> codes;
  codes.reserve(kernels.size());
  for (const std::size_t position : request_of_kernel) codes.push_back(requests[position].code);
  return codes;
}

}  // namespace weft::engine
