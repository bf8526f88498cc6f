#include "engine/command_services.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "engine/backend/compiler_module.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "engine/bundles/recording.hpp"
#include "engine/bundles/save_bundle.hpp"
#include "engine/export/file.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/system/cpu.hpp"
#include "runtime/system/file.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft {
namespace {

std::string describe_compiler() try {
  return fmt::format("LLVM {}", engine::open_compiler().llvm_version);
} catch (const CompileError& error) {
  return fmt::format("none: {}", error.what());
}

std::string describe_gpus() try {
  std::vector<std::string> names;
  // Where there is none, asking about the first says why.
  for (int k = 0; k == 0 || k < runtime::cuda::gpu_count(); ++k) {
    const runtime::cuda::Properties gpu = runtime::cuda::properties_of(k);
    names.push_back(fmt::format("{}, {}", gpu.name, engine::name_of(engine::target_of(gpu))));
  }
  return fmt::format("{}", fmt::join(names, "; "));
} catch (const DeviceError& error) {
  return fmt::format("none: {}", error.what());
}

std::string describe_nvrtc() try {
  const auto [major, minor, architectures] = runtime::cuda::newest_nvrtc();
  return fmt::format("{}.{}, for sm_{}", major, minor, fmt::join(architectures, ", sm_"));
} catch (const DeviceError& error) {
  return fmt::format("none: {}", error.what());
}

}  // namespace

std::vector<std::pair<std::string, std::string>> detail::describe_devices() {
  return {{"build", std::string(codegen::build_hash.substr(0, 16))},
          {"cpu", std::string(runtime::machine_target().name)},
          {"target", std::string(engine::cpu_target().name)},
          {"threads", std::to_string(runtime::thread_count())},
          {"compiler", describe_compiler()},
          {"gpus", describe_gpus()},
          {"nvrtc", describe_nvrtc()}};
}

std::vector<std::pair<std::string, std::string>> detail::describe_function(
    const std::filesystem::path& path) {
  return runtime::naming_errors("inspect", path, [&] {
    const std::vector stored = runtime::read_container(path, exported::file_kind);
    const exported::Contents file = exported::parse(stored);
    std::vector<std::pair<std::string, std::string>> rows{{"signature", file.signature}};
    for (const exported::Piece& piece : file.pieces) {
      if (!file.names.empty() && piece.refusal.empty())
        rows.emplace_back("sizes", describe(file.names, piece.box));
    }
    std::int64_t bytes = 0;
    for (const Array& x : file.constants) bytes += x.size() * itemsize(x.dtype());
    rows.emplace_back("constants", fmt::format("{}, of {} bytes", file.constants.size(), bytes));
    const runtime::Bundle kernels = runtime::parse_bundle(file.bundle).value_or(runtime::Bundle());
    rows.emplace_back("build", fmt::format("{:.16}{}", kernels.build,
                                           kernels.build == codegen::build_hash
                                               ? ""
                                               : " (not this one, so it needs a compiler here)"));
    for (const auto& [name, images] : kernels.targets)
      rows.emplace_back("target", fmt::format("{}: {} kernels", name, images.size()));
    return rows;
  });
}

void detail::require_targets(const std::vector<std::string>& targets) {
  if (!engine::parse_targets(targets).cpus.empty()) engine::open_compiler();
}

std::size_t detail::bundle_recording(const std::filesystem::path& recording,
                                     const std::filesystem::path& bundle,
                                     const std::vector<std::string>& targets) {
  const engine::Recorded recorded = engine::read_recording(recording);
  if (recorded.graphs.empty())
    throw ValueError("the program ran no kernel, so there is nothing to bundle");
  return engine::write_bundle(bundle, recorded, engine::parse_targets(targets));
}

}  // namespace weft
