#include "engine/backend/cuda/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/backend/compiling.hpp"
#include "engine/backend/cpu/kernels.hpp"
#include "ir/kernel/print.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/system/settings.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::engine {
namespace {

using runtime::Digest;
using runtime::TraceClock;

/// The modules that programs hold, so that programs with a kernel in common load it once.
class HeldModules {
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

HeldModules& held_modules() {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static HeldModules& modules = *new HeldModules;
  return modules;
}

/// What kernels are wanted for: a GPU of this machine, or a bundle.
struct Destination {
  std::optional<int> device;
  runtime::cuda::Properties gpu;
  std::string name;  ///< in keys. It lacks NVRTC's version, which a hit never asks
  std::vector<GpuTarget> bundled = {};  ///< the targets of loaded bundles that will do, best first
};

Digest key_of(std::string_view destination, std::string_view source) {
  return Digest::of(fmt::format("{}: {}\n{}", destination,
                                fmt::join(runtime::cuda::language_options, " "), source));
}

std::string source_of(const ir::Step& step, codegen::cuda::Options options) {
  if (const auto* sort = std::get_if<ir::Sort>(&step.work)) return codegen::cuda::generate(*sort);
  return codegen::cuda::generate(std::get<ir::Kernel>(step.work), options);
}

std::string text_of(const ir::Step& step) {
  if (const auto* sort = std::get_if<ir::Sort>(&step.work))
    return fmt::format("{} of {}", sort->positions ? "argsort" : "sort",
                       detail::name_of(sort->dtype));
  return ir::print(std::get<ir::Kernel>(step.work));
}

/// One distinct source of a call.
class Request {
 public:
  Request(const Destination& destination, const ir::Step& step, std::string source, Digest key)
      : destination_(destination), step_(step), source_(std::move(source)), key_(key) {}

  bool find() {
    if (destination_.device && (module = held_modules().find(*destination_.device, key_)))
      return true;
    dump(key_, ".cu", source_);
    const auto start = start_event();
    for (const GpuTarget target : destination_.bundled) {
      const std::span image = find_in_bundles(key_of(name_of(target), source_));
      if (image.empty()) continue;
      adopt(image, Origin::bundle, start);
      return true;
    }
    const auto image = runtime::disk_cache().load(key_);
    if (image) adopt(*image, Origin::disk, start);
    return image.has_value();
  }

  void make() noexcept try {
    if (!runtime::settings().compile) fail<CompilerMissing>("WEFT_COMPILE=0 forbids compiling");
    const auto lock = runtime::disk_cache().lock(key_);
    if (find()) return;  // whoever held the lock has done the work
    const auto start = start_event();
    const runtime::cuda::Compilation done = compile();
    if (done.image.empty()) fail<CompileError>(fmt::format("it does not compile ({})", done.log));
    adopt(done.image, Origin::compiler, start);
    runtime::disk_cache().store(key_, done.image);
  } catch (...) {
    failure = std::current_exception();
  }

  SharedModule module;           ///< for a GPU
  std::vector<std::byte> cubin;  ///< for a bundle
  std::exception_ptr failure;

 private:
  runtime::cuda::Compilation compile() const try {
    return runtime::cuda::compile(source_, destination_.gpu);
  } catch (const DeviceError& error) {
    fail<CompilerMissing>(error.what());
  }

  void adopt(std::span<const std::byte> image, Origin origin, TraceClock::time_point start) {
    if (destination_.device) {
      module = runtime::cuda::gpu(*destination_.device).load(image);
      held_modules().add(*destination_.device, key_, module);
    } else {
      cubin.assign(image.begin(), image.end());
    }
    announce(kind_of(step_), key_, origin, start);
  }

  template <class Failure>
  [[noreturn]] void fail(std::string_view reason) const {
    throw Failure(describe_miss(name_of(target_of(destination_.gpu)), reason, text_of(step_)));
  }

  const Destination& destination_;
  const ir::Step& step_;
  std::string source_;
  Digest key_;
};

class Requests {
 public:
  explicit Requests(Destination destination) : destination_(std::move(destination)) {}

  /// Gives the key under which `meet` will have the step's request.
  Digest add(const ir::Step& step, codegen::cuda::Options options) {
    std::string source = source_of(step, options);
    const Digest key = key_of(destination_.name, source);
    const auto [entry, is_new] =
        by_key_.try_emplace(key, destination_, step, std::move(source), key);
    if (is_new) in_order_.push_back(&entry->second);
    return key;
  }

  std::unordered_map<Digest, Request>& meet() {
    const auto no_fork = delay_fork();
    std::vector<Request*> missing = in_order_;
    std::erase_if(missing, [](Request* request) { return request->find(); });
    if (missing.empty()) return by_key_;
    std::atomic<std::size_t> next = 0;
    run_on_big_stacks(std::min<std::size_t>(missing.size(), runtime::thread_count()), [&] {
      for (std::size_t i = next++; i < missing.size(); i = next++) missing[i]->make();
    });
    for (const Request* request : missing) {
      if (request->failure) std::rethrow_exception(request->failure);
    }
    return by_key_;
  }

 private:
  Destination destination_;
  std::unordered_map<Digest, Request> by_key_;
  std::vector<Request*> in_order_;
};

}  // namespace

LoadedModules load_cuda_kernels(std::span<const ir::Step> steps, int device,
                                codegen::cuda::Options options) {
  const runtime::cuda::Properties& gpu = runtime::cuda::gpu(device).properties();
  Requests requests(
      {device, gpu,
       fmt::format("{} sm_{} driver {}", gpu.name, gpu.architecture, gpu.driver_version),
       bundled_targets_for(target_of(gpu))});
  std::vector<Digest> keys;
  for (const ir::Step& step : steps) {
    const bool is_product = std::holds_alternative<ir::Matmul>(step.work);
    keys.push_back(is_product ? Digest::of("cuBLAS") : requests.add(step, options));
  }
  const auto& met = requests.meet();
  LoadedModules loaded{{}, Digest::of(std::as_bytes(std::span(keys)))};
  for (const Digest& key : keys)
    loaded.modules.push_back(met.contains(key) ? met.at(key).module : nullptr);
  return loaded;
}

runtime::Bundle::Images cuda_images(std::span<const ir::Step> steps, GpuTarget target) {
  Requests requests({{}, {"a GPU", target.architecture, 1000 * target.cuda}, name_of(target)});
  for (const ir::Step& step : steps) {
    for (const bool deterministic : {false, true}) requests.add(step, {deterministic});
  }
  runtime::Bundle::Images images;
  for (auto& [key, request] : requests.meet()) images.emplace(key, std::move(request.cubin));
  return images;
}

}  // namespace weft::engine
