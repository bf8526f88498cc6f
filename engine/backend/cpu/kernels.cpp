#include "engine/backend/cpu/kernels.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/compiler_module.hpp"
#include "engine/backend/compiling.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "ir/kernel/print.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/system/trace.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;
using runtime::TraceClock;
using SharedCode = std::shared_ptr<const runtime::Code>;

/// Each kernel is a mapping, and Linux allows a process about 65,000.
constexpr std::size_t max_kernels_in_memory = 4096;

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

/// One distinct kernel of a call.
struct Request {
  const ir::Kernel* kernel = nullptr;
  codegen::Target target;
  std::string text;
  Digest key;
  bool to_run = true;  ///< it is to have code; otherwise, only an image
  SharedCode code{};
  std::vector<std::byte> image{};
  std::exception_ptr failure{};

  bool is_met() const { return code != nullptr || !image.empty(); }
};

Request request_for(const ir::Kernel& kernel, codegen::Target target) {
  std::string text = ir::print(kernel);
  const Digest key =
      Digest::of(fmt::format("{} {}\n{}", codegen::build_hash, name_of(target), text));
  return {&kernel, target, std::move(text), key};
}

template <class Failure = CompileError>
[[noreturn]] void fail(const Request& request, std::string_view reason) {
  throw Failure(describe_miss(name_of(request.target), reason, request.text));
}

void adopt(Request& request, std::span<const std::byte> image, Origin origin,
           TraceClock::time_point start) {
  const std::string_view kind = kind_of(*request.kernel);
  if (request.to_run) {
    request.code = std::make_shared<const runtime::Code>(image);
    memory_cache().add(request.key, request.code);
    if (runtime::settings().perf)
      runtime::name_for_perf(*request.code, fmt::format("weft {} {}", kind, request.key.hex()));
  } else {
    request.image.assign(image.begin(), image.end());
  }
  announce(kind, request.key, origin, start);
}

bool find_in_memory(Request& request) {
  if (request.to_run) request.code = memory_cache().find(request.key);
  return request.code != nullptr;
}

bool find_in_bundle(Request& request) {
  const auto start = start_event();
  const std::span<const std::byte> image = find_in_bundles(request.key);
  if (!image.empty()) adopt(request, image, Origin::bundle, start);
  return !image.empty();
}

bool find_on_disk(Request& request) {
  const auto start = start_event();
  const auto image = runtime::disk_cache().load(request.key);
  if (image) adopt(request, *image, Origin::disk, start);
  return image.has_value();
}

std::vector<std::byte> compile(const Request& request, const codegen::Compiler& compiler) {
  codegen::Compilation result = compiler.compile(*request.kernel, request.target, is_dumping());
  dump(request.key, ".ll", result.llvm_ir);
  dump(request.key, ".s", result.assembly);
  if (result.image.empty()) fail(request, fmt::format("it does not compile ({})", result.error));
  return std::move(result.image);
}

void fill(Request& request, const codegen::Compiler& compiler) {
  if (request.is_met()) {
    compile(request, compiler);  // for its listings
    return;
  }
  const auto lock = runtime::disk_cache().lock(request.key);
  // Whoever held the lock may have done the work.
  if (find_in_memory(request) || find_on_disk(request)) return;
  const auto start = start_event();
  const std::vector<std::byte> image = compile(request, compiler);
  runtime::disk_cache().store(request.key, image);
  adopt(request, image, Origin::compiler, start);
}

/// Takes what the caches hold, and gives the requests that need the compiler.
std::vector<Request*> look_up(std::span<Request> requests) {
  const auto no_fork = delay_fork();
  std::vector<Request*> pending;
  for (Request& request : requests) {
    if (find_in_memory(request)) continue;
    dump(request.key, ".kernel", request.text);
    const bool found = find_in_bundle(request) || find_on_disk(request);
    if (!found || is_dumping()) pending.push_back(&request);
  }
  return pending;
}

void compile_all(std::span<Request* const> pending) {
  if (pending.empty()) return;
  const codegen::Compiler* compiler = nullptr;
  try {
    compiler = &open_compiler();
  } catch (const CompileError& error) {
    for (const Request* request : pending) {
      if (!request->is_met()) fail<CompilerMissing>(*request, error.what());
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

}  // namespace

std::shared_lock<std::shared_mutex> delay_fork() {
  static std::shared_mutex gate;
  // The child renews the gate, since only the thread that locked it could unlock it.
  [[maybe_unused]] static const int watching_forks =
      pthread_atfork([] { gate.lock(); }, [] { gate.unlock(); }, [] { std::construct_at(&gate); });
  return std::shared_lock(gate);
}

LoadedKernels load_cpu_kernels(std::span<const ir::Kernel* const> kernels, codegen::Target target) {
  std::vector<Request> requests;
  std::unordered_map<Digest, std::size_t> positions;
  std::vector<Digest> keys;
  for (const ir::Kernel* kernel : kernels) {
    Request request = request_for(*kernel, target);
    keys.push_back(request.key);
    if (positions.emplace(request.key, requests.size()).second)
      requests.push_back(std::move(request));
  }
  compile_all(look_up(requests));

  LoadedKernels loaded{{}, Digest::of(std::as_bytes(std::span(keys)))};
  for (const Digest& key : keys) loaded.codes.push_back(requests[positions[key]].code);
  return loaded;
}

runtime::Bundle::Images cpu_images(std::span<const ir::Kernel> kernels, codegen::Target target) {
  std::vector<Request> requests;
  for (const ir::Kernel& kernel : kernels) {
    requests.emplace_back(request_for(kernel, target)).to_run = false;
  }
  compile_all(look_up(requests));
  runtime::Bundle::Images images;
  for (Request& request : requests) images.emplace(request.key, std::move(request.image));
  return images;
}

}  // namespace weft::engine
