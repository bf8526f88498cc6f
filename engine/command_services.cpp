#include "engine/command_services.hpp"

#include <fmt/core.h>
#include <weft/error.hpp>

#include "codegen/build_hash.hpp"
#include "engine/bundles.hpp"
#include "engine/compiler_module.hpp"
#include "engine/recording.hpp"
#include "engine/save_bundle.hpp"
#include "runtime/cpu.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/thread_pool.hpp"

namespace weft {
namespace {

std::string describe_compiler() try {
  return fmt::format("LLVM {}", engine::open_compiler().llvm_version);
} catch (const CompileError& error) {
  return fmt::format("none: {}", error.what());
}

std::string describe_gpus() try {
  // Where there is none, opening the first says why.
  std::string names = runtime::cuda::gpu(0).properties().name;
  for (int k = 1; k < runtime::cuda::gpu_count(); ++k) {
    names += ", " + runtime::cuda::gpu(k).properties().name;
  }
  return names;
} catch (const DeviceError& error) {
  return fmt::format("none: {}", error.what());
}

}  // namespace

std::vector<std::pair<std::string, std::string>> detail::describe_devices() {
  return {{"build", std::string(codegen::build_hash.substr(0, 16))},
          {"cpu", engine::name_of({runtime::cpu_level()})},
          {"target", engine::name_of(engine::cpu_target())},
          {"threads", std::to_string(runtime::thread_count())},
          {"compiler", describe_compiler()},
          {"gpus", describe_gpus()}};
}

void detail::require_targets(const std::vector<std::string>& targets) {
  engine::parse_targets(targets);
  engine::open_compiler();
}

std::size_t detail::bundle_recording(const std::filesystem::path& recording,
                                     const std::filesystem::path& bundle,
                                     const std::vector<std::string>& targets) {
  const std::vector<ir::Graph> graphs = engine::read_recording(recording);
  if (graphs.empty()) throw ValueError("the program ran no kernel, so there is nothing to bundle");
  return engine::write_bundle(bundle, graphs, engine::parse_targets(targets));
}

}  // namespace weft
