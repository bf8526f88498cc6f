#include "engine/backend/kernel_store.hpp"

#include <array>
#include <atomic>
#include <exception>
#include <fstream>
#include <mutex>
#include <unordered_map>

#include <fmt/format.h>

#include "engine/backend/compiler_threads.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "ir/kernel/print.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cache/lru.hpp"
#include "runtime/system/counters.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/system/trace.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;
using runtime::TraceClock;

/// Each CPU kernel is a mapping, and Linux allows a process about 65,000.
constexpr std::size_t most_in_memory = 4096, most_description_bytes = 4000;

struct Memory {
  struct Entry {
    Digest key;
    int device;
    std::shared_ptr<const void> code;
  };
  std::mutex mutex;
  runtime::Lru<Entry> entries{most_in_memory};
};

Memory& memory() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static Memory& instance = *new Memory;
  return instance;
}

/// The time now, once the timeline is open, so that opening it is no part of any event.
TraceClock::time_point start_event() {
  return runtime::is_tracing() ? TraceClock::now() : TraceClock::time_point();
}

/// One distinct kernel of a call.
struct Request {
  bool is_met() const { return code != nullptr || !image.empty(); }

  bool find_in_memory() {
    if (!to_run) return false;
    const std::scoped_lock lock(memory().mutex);
    const auto* entry = memory().entries.find(
        [&] { return key.low; },
        [&](const Memory::Entry& x) { return x.key == key && x.device == toolchain.device; });
    if (entry != nullptr) code = entry->code;
    return entry != nullptr;
  }

  bool find_in_bundle() {
    const auto start = start_event();
    for (const std::string& prefix : toolchain.bundle_prefixes) {
      const std::span found = find_in_bundles(Digest::of(prefix + source.text));
      if (!found.empty() && !is_met()) adopt(found, "bundle", start);
    }
    return is_met();
  }

  bool find_on_disk() {
    const auto start = start_event();
    const auto found = runtime::disk_cache().load(key);
    if (found) adopt(*found, "disk", start);
    return found.has_value();
  }

  void make() {
    if (is_met()) return void(compile());  // for its listings
    const auto lock = runtime::disk_cache().lock(key);
    // Whoever held the lock may have done the work.
    if (find_in_memory() || find_on_disk()) return;
    const auto start = start_event();
    const std::vector<std::byte> made = compile();
    adopt(made, "compiler", start);
    runtime::disk_cache().store(key, made);
  }

  std::vector<std::byte> compile() const try {
    return toolchain.compile(source, key);
  } catch (const CompilerMissing& error) {
    throw CompilerMissing(describe_miss(error.what()));
  } catch (const CompileError& error) {
    throw CompileError(describe_miss(fmt::format("it does not compile ({})", error.what())));
  }

  void adopt(std::span<const std::byte> found, std::string_view origin,
             TraceClock::time_point start) {
    if (to_run) {
      code = toolchain.load(found, source, key);
      std::unique_lock lock(memory().mutex);
      const auto evicted = memory().entries.add(key.low, {key, toolchain.device, code});
      lock.unlock();
    } else {
      image.assign(found.begin(), found.end());
    }
    const bool compiled = origin == "compiler";
    ++(compiled ? runtime::counters.kernels_compiled : runtime::counters.kernels_loaded);
    if (!runtime::is_tracing()) return;
    const char* category = compiled ? "compile" : "load";
    runtime::trace({category, fmt::format("{} {}", category, source.kind),
                    fmt::format(R"("key":"{}","from":"{}")", key.hex(), origin)},
                   start);
  }

  std::string describe_miss(std::string_view reason) const {
    const auto* kernel =
        source.step != nullptr ? std::get_if<ir::Kernel>(&source.step->work) : nullptr;
    const std::string text = kernel != nullptr ? ir::print(*kernel) : std::string(source.kind);
    return fmt::format("a kernel for {} is not in the cache{}, and {}:\n{:.{}}{}", toolchain.target,
                       has_bundles() ? " or in a bundle" : "", reason, text, most_description_bytes,
                       text.size() > most_description_bytes ? "..." : "");
  }

  const Toolchain& toolchain;
  const KernelSource& source;
  Digest key;
  bool to_run;  ///< it is to have code; otherwise, only an image
  std::shared_ptr<const void> code{};
  std::vector<std::byte> image{};
  std::exception_ptr failure{};
};

void compile_all(const Toolchain& toolchain, std::span<Request* const> pending) {
  try {
    toolchain.open();
  } catch (const CompileError& error) {
    for (const Request* request : pending) {
      if (!request->is_met()) throw CompilerMissing(request->describe_miss(error.what()));
    }
    return;  // only listings were wanted
  }
  const auto no_fork = delay_fork();
  std::atomic<std::size_t> next = 0;
  run_on_big_stacks(std::min<std::size_t>(pending.size(), runtime::thread_count()), [&] {
    for (std::size_t i = next++; i < pending.size(); i = next++) {
      try {
        pending[i]->make();
      } catch (...) {
        pending[i]->failure = std::current_exception();
      }
    }
  });
  for (const Request* request : pending) {
    if (request->failure) std::rethrow_exception(request->failure);
  }
}

/// Also lists the key of each source.
std::unordered_map<Digest, Request> meet(const Toolchain& toolchain,
                                         std::span<const KernelSource> sources, bool to_run,
                                         std::vector<Digest>& keys) {
  std::unordered_map<Digest, Request> requests;
  std::vector<Request*> pending;
  for (const auto no_fork = delay_fork(); const KernelSource& source : sources) {
    const Digest key = keys.emplace_back(Digest::of(toolchain.prefix + source.text));
    const auto [entry, is_new] = requests.try_emplace(key, Request{toolchain, source, key, to_run});
    Request& request = entry->second;
    if (!is_new || source.text.empty() || request.find_in_memory()) continue;
    dump(key, toolchain.extension, source.text);
    const bool found = request.find_in_bundle() || request.find_on_disk();
    if (!found || (toolchain.lists && is_dumping())) pending.push_back(&request);
  }
  if (!pending.empty()) compile_all(toolchain, pending);
  return requests;
}

}  // namespace

LoadedKernels load_kernels(const Toolchain& toolchain, std::span<const KernelSource> sources) {
  std::vector<Digest> keys;
  const auto requests = meet(toolchain, sources, true, keys);
  LoadedKernels loaded{{}, Digest::of(std::as_bytes(std::span(keys)))};
  for (const Digest& key : keys) loaded.codes.push_back(requests.at(key).code);
  return loaded;
}

bool is_at_hand(const Toolchain& toolchain, const KernelSource& source) {
  const auto no_fork = delay_fork();
  Request request{toolchain, source, Digest::of(toolchain.prefix + source.text), true};
  return source.text.empty() || request.find_in_memory() || request.find_in_bundle() ||
         request.find_on_disk();
}

runtime::Bundle::Images kernel_images(const Toolchain& toolchain,
                                      std::span<const KernelSource> sources) {
  std::vector<Digest> keys;
  runtime::Bundle::Images images;
  for (auto& [key, request] : meet(toolchain, sources, false, keys)) {
    if (request.is_met()) images.emplace(key, std::move(request.image));
  }
  return images;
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
