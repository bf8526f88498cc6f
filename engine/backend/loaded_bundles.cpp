#include "engine/backend/loaded_bundles.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/engine.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/compiler_module.hpp"
#include "runtime/cache/bundle.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/file.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine {
namespace {

constexpr int oldest_cuda = 12;

/// A list that only grows and is never freed, so that it needs no lock.
struct Loaded {
  runtime::Bundle bundle;
  runtime::Digest identity;
  /// A bit for each of `cpu_targets` that this machine runs, and this and all earlier hold.
  unsigned usable = 0;
  const Loaded* earlier = nullptr;
};

constinit std::atomic<const Loaded*> newest = nullptr;

std::string list_targets(const runtime::Bundle& bundle) {
  std::vector<std::string_view> names;
  for (const auto& [name, images] : bundle.targets) names.push_back(name);
  return fmt::format("{}", fmt::join(names, ", "));
}

/// A cubin needs a driver that is no older than it.
std::vector<GpuTarget> targets_for(GpuTarget gpu, const runtime::Bundle& bundle) {
  std::vector<GpuTarget> targets;
  for (int architecture = gpu.architecture / 10 * 10; architecture <= gpu.architecture;
       ++architecture) {
    if (!runtime::cuda::cubin_runs_on(architecture, gpu.architecture)) continue;
    for (int cuda = oldest_cuda; cuda <= gpu.cuda; ++cuda) {
      const GpuTarget target{architecture, cuda};
      if (bundle.targets.contains(name_of(target))) targets.push_back(target);
    }
  }
  return targets;
}

/// A bundle that is of use only to a GPU leaves the CPU all of its targets.
unsigned usable_targets(const runtime::Bundle& bundle) {
  unsigned usable = 0, all = 0;
  for (std::size_t k = 0; k < cpu_targets.size(); ++k) {
    if (!runtime::native_target().includes(cpu_targets[k])) continue;
    all |= 1U << k;
    if (bundle.targets.contains(std::string(cpu_targets[k].name))) usable |= 1U << k;
  }
  if (usable != 0) return usable;

  // CUDA is started only if it has to be, since it does not survive a fork.
  const auto is_gpu = [](const auto& target) { return target.first.starts_with("sm_"); };
  const bool has_gpu_targets = std::ranges::any_of(bundle.targets, is_gpu);
  std::vector<std::string> gpus;
  for (int k = 0; has_gpu_targets && k < runtime::cuda::gpu_count(); ++k) {
    const GpuTarget gpu = target_of(runtime::cuda::properties_of(k));
    if (!targets_for(gpu, bundle).empty()) return all;
    gpus.push_back(name_of(gpu));
  }
  if (gpus.empty()) gpus.emplace_back("no GPU");
  const bool is_capped = runtime::settings().target.has_value();
  throw IOError(
      fmt::format("it is for {}, but {} is {}{}", list_targets(bundle),
                  is_capped ? "WEFT_TARGET" : "this machine", runtime::native_target().name,
                  has_gpu_targets ? fmt::format(", with {}", fmt::join(gpus, ", ")) : ""));
}

void add(runtime::Bundle bundle, runtime::Digest identity) {
  const unsigned usable = usable_targets(bundle);
  auto entry = std::make_unique<Loaded>(Loaded{std::move(bundle), identity, 0, newest});
  do {
    for (const Loaded* other = entry->earlier; other != nullptr; other = other->earlier) {
      if (other->identity == identity) return;
    }
    entry->usable = entry->earlier != nullptr ? entry->earlier->usable & usable : usable;
    if (entry->usable == 0) {
      throw IOError(fmt::format("it is for {}, and shares no target with those loaded before it",
                                list_targets(entry->bundle)));
    }
  } while (!newest.compare_exchange_strong(entry->earlier, entry.get()));
  std::ignore = entry.release();
}

constexpr const char* another_build = "it was made by another build of Weft";

void require_compiler(const char* reason) try {
  open_compiler();
} catch (const CompileError& error) {
  throw IOError(fmt::format("{}, and {}", reason, error.what()));
}

void pass_over(const std::string& name) {
  require_compiler(another_build);
  std::fprintf(stderr, "weft: warning: the bundle '%s' is not used: %s\n", name.c_str(),
               another_build);
}

void load(std::span<const std::byte> bytes, const std::string& name) {
  std::optional<runtime::Bundle> bundle = runtime::parse_bundle(bytes);
  if (!bundle || bundle->build != codegen::build_hash) return pass_over(name);
  add(std::move(*bundle), runtime::Digest::of(bytes));
}

void load_file(std::string_view operation, const std::filesystem::path& path) {
  runtime::naming_errors(operation, path,
                         [&] { load(runtime::read_container(path, runtime::bundle_kind), path); });
}

void load_from_settings() {
  // Threads may race here, and all but one find it loaded. See `open_compiler` on taking a lock.
  static std::atomic<bool> done = false;
  if (done) return;
  if (const auto& path = runtime::settings().bundle; !path.empty()) load_file("WEFT_BUNDLE", path);
  done = true;
}

}  // namespace

CpuTarget cpu_target() {
  load_from_settings();
  const Loaded* loaded = newest;
  if (loaded == nullptr) return runtime::native_target();
  return cpu_targets[std::bit_width(loaded->usable) - 1];
}

std::string name_of(GpuTarget target) {
  return fmt::format("sm_{} (CUDA {})", target.architecture, target.cuda);
}

GpuTarget target_of(const runtime::cuda::Properties& gpu) {
  return {gpu.architecture, gpu.driver_version / 1000};
}

std::vector<GpuTarget> bundled_targets_for(GpuTarget gpu) {
  load_from_settings();
  std::set<GpuTarget> targets;
  for (const Loaded* loaded = newest; loaded != nullptr; loaded = loaded->earlier) {
    for (const GpuTarget target : targets_for(gpu, loaded->bundle)) targets.insert(target);
  }
  return {targets.rbegin(), targets.rend()};
}

void offer_bundle(std::span<const std::byte> bytes) {
  load_from_settings();
  std::optional<runtime::Bundle> bundle = runtime::parse_bundle(bytes);
  try {
    if (bundle && bundle->targets.empty()) throw IOError("it holds no kernels");
    if (!bundle || bundle->build != codegen::build_hash) throw IOError(another_build);
    add(std::move(*bundle), runtime::Digest::of(bytes));
  } catch (const IOError& error) {
    require_compiler(error.what());
  }
}

bool has_bundles() { return newest != nullptr; }

std::span<const std::byte> find_in_bundles(const runtime::Digest& key) {
  for (const Loaded* loaded = newest; loaded != nullptr; loaded = loaded->earlier) {
    for (const auto& [name, images] : loaded->bundle.targets) {
      if (const auto found = images.find(key); found != images.end()) return found->second;
    }
  }
  return {};
}

}  // namespace weft::engine

namespace weft {

void cache::load_bundle(const std::filesystem::path& path) {
  engine::load_file("load_bundle", path);
}

void cache::load_bundle(std::span<const std::byte> bytes) {
  const std::string name = fmt::format("{} bytes in memory", bytes.size());
  runtime::naming_errors("load_bundle", name, [&] { engine::load(bytes, name); });
}

}  // namespace weft
