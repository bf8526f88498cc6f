#include "engine/cuda_kernels.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <tuple>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "engine/compiling.hpp"
#include "runtime/counters.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;
using runtime::cuda::Gpu;

/// The modules that programs hold, so that programs with a kernel in common load it once.
class LoadedModules {
 public:
  SharedModule find(int device, const Digest& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = modules_.find({device, key.high, key.low});
    return found == modules_.end() ? nullptr : found->second.lock();
  }

  void add(int device, const Digest& key, const SharedModule& module) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(modules_, [](const auto& entry) { return entry.second.expired(); });
    modules_[{device, key.high, key.low}] = module;
  }

 private:
  std::mutex mutex_;
  std::map<std::tuple<int, std::uint64_t, std::uint64_t>, SharedModule::weak_type> modules_;
};

LoadedModules& loaded_modules() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static LoadedModules& modules = *new LoadedModules;
  return modules;
}

/// NVRTC's version is left out, so that a hit needs no NVRTC.
Digest key_of(const std::string& source, const runtime::cuda::Properties& gpu) {
  return Digest::of(fmt::format("{} sm_{} driver {} {}\n{}", gpu.name, gpu.architecture,
                                gpu.driver_version, fmt::join(runtime::cuda::language_options, " "),
                                source));
}

/// One distinct source of a call.
class Request {
 public:
  Request(int device, const std::string& source, const Digest& key)
      : device_(device), gpu_(runtime::cuda::gpu(device)), source_(source), key_(key) {}

  const Digest& key() const { return key_; }

  bool find() {
    if ((module_ = loaded_modules().find(device_, key_))) return true;
    dump(key_, ".cu", source_);
    const auto image = runtime::disk_cache().load(key_);
    if (image) adopt(*image, runtime::counters.kernels_loaded);
    return image.has_value();
  }

  void compile() noexcept {
    try {
      const auto lock = runtime::disk_cache().lock(key_);
      if (find()) return;  // whoever held the lock has done the work
      if (!runtime::settings().compile) fail("WEFT_COMPILE=0 forbids compiling");
      const auto [image, log] = runtime::cuda::compile(source_, gpu_.properties());
      if (image.empty()) fail("it does not compile: " + log);
      adopt(image, runtime::counters.kernels_compiled);
      runtime::disk_cache().store(key_, image);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  SharedModule module() const {
    if (failure_) std::rethrow_exception(failure_);
    return module_;
  }

 private:
  void adopt(std::span<const std::byte> image, std::atomic<std::int64_t>& counter) {
    module_ = gpu_.load(image);
    loaded_modules().add(device_, key_, module_);
    ++counter;
  }

  [[noreturn]] void fail(const std::string& reason) const {
    throw CompileError(
        fmt::format("the CUDA kernel {}, whose source WEFT_DUMP shows, is not in the cache, and {}",
                    key_.hex(), reason));
  }

  int device_;
  Gpu& gpu_;
  const std::string& source_;
  Digest key_;
  SharedModule module_;
  std::exception_ptr failure_;
};

}  // namespace

std::vector<SharedModule> load_cuda_kernels(int device, std::span<const std::string> sources) {
  std::vector<Request> requests;
  std::vector<std::size_t> request_of_source, missing;
  for (const std::string& source : sources) {
    const Digest key = key_of(source, runtime::cuda::gpu(device).properties());
    const std::size_t position = std::ranges::find(requests, key, &Request::key) - requests.begin();
    request_of_source.push_back(position);
    if (position == requests.size() && !requests.emplace_back(device, source, key).find())
      missing.push_back(position);
  }

  if (!missing.empty()) {
    std::atomic<std::size_t> next = 0;
    run_on_big_stacks(std::min<std::size_t>(missing.size(), runtime::thread_count()), [&] {
      for (std::size_t i = next++; i < missing.size(); i = next++) requests[missing[i]].compile();
    });
  }

  std::vector<SharedModule> modules;
  modules.reserve(sources.size());
  for (const std::size_t position : request_of_source)
    modules.push_back(requests[position].module());
  return modules;
}

}  // namespace weft::engine
