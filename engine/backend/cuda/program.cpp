#include "engine/backend/cuda/program.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <array>
#include <numeric>

#include "codegen/cuda/generate.hpp"
#include "engine/backend/kernel_store.hpp"
#include "engine/backend/routine.hpp"
#include "engine/backend/stepper.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine::cuda {
namespace {

using codegen::cuda::Launch;
using codegen::cuda::most_argument_words;
using codegen::cuda::Options;
using runtime::cuda::Clear;
using runtime::cuda::Command;

constexpr std::int64_t scratch_alignment = 256;
/// The launches in a graph of a loop's steps: enough to hide the cost of its launch.
constexpr std::int64_t least_in_a_lap = 32, most_in_a_lap = 1024;

std::string prefix_for(std::string_view name) {
  return fmt::format("{}: {}\n", name, fmt::join(runtime::cuda::language_options, " "));
}

/// Its keys lack NVRTC's version, which a hit never asks.
class Nvrtc final : public Toolchain {
 public:
  Nvrtc(runtime::cuda::Properties gpu, std::string_view name) : gpu_(std::move(gpu)) {
    target = name_of(target_of(gpu_));
    extension = ".cu";
    prefix = prefix_for(name);
  }

  void open() const override {
    if (!runtime::settings().compile) throw CompileError("WEFT_COMPILE=0 forbids compiling");
  }

  std::vector<std::byte> compile(const KernelSource& source,
                                 const runtime::Digest& /*key*/) const override try {
    runtime::cuda::Compilation result = runtime::cuda::compile(source.text, gpu_);
    if (result.image.empty()) throw CompileError(result.log);
    return std::move(result.image);
  } catch (const DeviceError& error) {
    throw CompilerMissing(error.what());
  }

  std::shared_ptr<const void> load(std::span<const std::byte> image, const KernelSource& /*source*/,
                                   const runtime::Digest& /*key*/) const override {
    return runtime::cuda::gpu(device).load(image);
  }

 private:
  runtime::cuda::Properties gpu_;
};

Nvrtc toolchain_for(int device) {
  const runtime::cuda::Properties& gpu = runtime::cuda::gpu(device).properties();
  Nvrtc nvrtc(gpu,
              fmt::format("{} sm_{} driver {}", gpu.name, gpu.architecture, gpu.driver_version));
  nvrtc.device = device;
  for (const GpuTarget bundled : bundled_targets_for(target_of(gpu)))
    nvrtc.bundle_prefixes.push_back(prefix_for(name_of(bundled)));
  return nvrtc;
}

KernelSource source_of(const ir::Step& step, Options options) {
  if (const auto* call = std::get_if<ir::Call>(&step.work))
    return {routine_of(*call).on_gpu(*call).source, call->name};
  const auto* kernel = std::get_if<ir::Kernel>(&step.work);
  return {kernel != nullptr ? codegen::cuda::generate(*kernel, options) : "", kind_of(step), &step};
}

GpuWork work_of(const ir::Step& step, std::span<const std::int64_t> sizes, Options options) {
  if (const auto* call = std::get_if<ir::Call>(&step.work)) return routine_of(*call).on_gpu(*call);
  if (std::holds_alternative<ir::Loop>(step.work)) return {};
  return {.schedule = codegen::cuda::schedule(std::get<ir::Kernel>(step.work),
                                              arguments_of(step, sizes), options)};
}

/// The scratch holds a word for each check, and then what the steps use in turn.
class GpuProgram final : public Program {
 public:
  GpuProgram(const ir::Plan& plan, Target target)
      : Program(plan, target.device),
        device_(target.device),
        options_{target.deterministic},
        gpu_(runtime::cuda::gpu(target.device)),
        check_bytes_(ir::divide_up(8 * std::int64_t{plan.checks}, scratch_alignment) *
                     scratch_alignment) {
    const LoadedKernels loaded = load_modules(options_);
    identity = loaded.identity;
    for (const auto& code : loaded.codes) {
      const ir::Step& step = plan.steps[steps_.size()];
      std::shared_ptr<const Stepper> stepper;
      if (const auto* loop = std::get_if<ir::Loop>(&step.work)) {
        stepper = std::make_shared<Stepper>(step, std::make_unique<GpuProgram>(*loop, target));
        identity = runtime::Digest::of(identity.hex() + stepper->body().identity.hex());
      }
      add(std::static_pointer_cast<const runtime::cuda::Module>(code), std::move(stepper),
          plan.sizes);
    }
    if (target.repeats && !runtime::is_tracing() && !has_loops()) graphs_ = gpu_.graph_queue();
  }

  /// The body of a loop.
  GpuProgram(const ir::Loop& loop, Target target)
      : GpuProgram(*loop.body, {target.device, target.threads, target.deterministic}) {
    if (loop.tests || has_loops() || launches_ == 0) return;
    loop_ = &loop;
    laps_ = gpu_.graph_queue();
    lap_steps_ = ir::divide_up(least_in_a_lap, launches_);
    // A lap that leaves each buffer where it found it needs no new addresses.
    const std::int64_t whole = ir::divide_up(lap_steps_, loop.period()) * loop.period();
    if (whole * launches_ <= most_in_a_lap) lap_steps_ = whole;
  }

  GpuProgram(const GpuProgram& other, std::span<const std::int64_t> sizes)
      : Program(other),
        device_(other.device_),
        options_(other.options_),
        gpu_(other.gpu_),
        check_bytes_(other.check_bytes_) {
    scratch_bytes = 0;
    for (const Ready& ready : other.steps_) add(ready.module, ready.stepper, sizes);
  }

  std::unique_ptr<const Program> resized(std::span<const std::int64_t> sizes) const override {
    return std::make_unique<GpuProgram>(*this, sizes);
  }

 private:
  struct Ready {
    std::shared_ptr<const runtime::cuda::Module> module;
    std::shared_ptr<const Stepper> stepper;  ///< in its place, for a loop
    GpuWork work;
    std::vector<runtime::cuda::Function> functions{};  ///< for each launch
  };

  bool has_loops() const {
    return std::ranges::any_of(steps_, [](const Ready& ready) { return ready.stepper != nullptr; });
  }

  void add(const std::shared_ptr<const runtime::cuda::Module>& module,
           std::shared_ptr<const Stepper> stepper, std::span<const std::int64_t> sizes) {
    const ir::Step& step = plan_.steps[steps_.size()];
    Ready& ready =
        steps_.emplace_back(Ready{module, std::move(stepper), work_of(step, sizes, options_)});
    std::size_t bytes = ready.work.schedule.scratch_bytes;
    for (const Launch& launch : ready.work.schedule.launches) {
      ready.functions.push_back(module->function(launch.entry, static_cast<int>(launch.threads)));
      const std::size_t words = argument_count(step) + 1 + launch.extras.size();
      words_ += words + 1;
      if (words > most_argument_words) bytes = ready.work.schedule.scratch_bytes + 8 * words;
    }
    launches_ += std::ssize(ready.functions);
    scratch_bytes = std::max(scratch_bytes, check_bytes_ + bytes);
    if (ready.stepper)
      scratch_bytes = std::max(scratch_bytes, check_bytes_ + ready.stepper->scratch_bytes());
  }

  LoadedKernels load_modules(Options options) const {
    std::vector<KernelSource> sources;
    for (const ir::Step& step : plan_.steps) sources.push_back(source_of(step, options));
    return load_kernels(toolchain_for(device_), sources);
  }

  // All up to a loop is listed before the first launch, which may overwrite an input.
  std::int64_t run_steps(std::size_t first, std::size_t end, const Bindings& given) const override {
    const bool owns_checks = plan_.checks > 0 && given.checks == nullptr;
    Bindings bindings = given;
    if (owns_checks) bindings.checks = reinterpret_cast<std::uint64_t*>(given.scratch);
    bindings.scratch += check_bytes_;

    std::vector<std::uint64_t> words(words_);
    std::uint64_t* next = words.data();
    std::vector<Command> commands;
    commands.reserve(1 + 2 * (end - first));
    if (owns_checks && first == 0) commands.emplace_back(Clear{given.scratch, check_bytes_});
    auto kernels = static_cast<std::int64_t>(end - first);
    for (std::size_t k = first; k < end; ++k) {
      next = list(plan_.steps[k], steps_[k], bindings, commands, next);
      if (!steps_[k].stepper) continue;
      gpu_.queue(std::exchange(commands, {}));
      kernels += steps_[k].stepper->run(bindings) - 1;
    }
    graphs_ ? graphs_->queue(commands) : gpu_.queue(commands);
    if (owns_checks && end == steps_.size()) given.mailbox->fill(given.scratch);
    return kernels;
  }

  // The steps go in laps, each of which replays one graph. Only its kernels that read the loop's
  // counter get new arguments.
  bool run_together(std::int64_t steps, const Bindings& first) const override {
    if (!laps_ || steps < 2 * lap_steps_) return false;
    std::vector<std::byte*> buffers(first.buffers.size());
    std::array<std::int64_t, ir::most_nested_loops> counters;
    std::ranges::copy(first.counters, counters.begin());
    Bindings bindings = first;
    bindings.buffers = buffers, bindings.counters = counters, bindings.scratch += check_bytes_;

    std::vector<std::uint64_t> words(words_ * lap_steps_);
    std::vector<Command> commands;
    for (std::int64_t& counter = counters[loop_->depth] = 0; counter < steps; commands.clear()) {
      first.require_no_stop();
      const std::int64_t lap = std::min(lap_steps_, steps - counter), end = counter + lap;
      for (std::uint64_t* next = words.data(); counter < end; ++counter) {
        for (int k = 0; k < std::ssize(buffers); ++k)
          buffers[k] = first.buffers[loop_->memory_at(k, counter)];
        for (std::size_t k = 0; k < steps_.size(); ++k)
          next = list(plan_.steps[k], steps_[k], bindings, commands, next);
      }
      lap == lap_steps_ ? laps_->queue(commands) : gpu_.queue(commands);
    }
    return true;
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) const override {
    gpu_.copy(to, from, bytes);
  }
  void read(void* to, const void* from, std::size_t bytes) const override {
    gpu_.download(to, static_cast<const std::byte*>(from), bytes);
  }

  /// Writes the launches' arguments from `next` on, and gives their end.
  std::uint64_t* list(const ir::Step& step, const Ready& ready, const Bindings& bindings,
                      std::vector<Command>& commands, std::uint64_t* next) const {
    const auto& [source, schedule, add_calls] = ready.work;
    std::byte* const scratch = bindings.scratch;
    if (const std::size_t bytes = schedule.zeroed_bytes; bytes > 0)
      commands.emplace_back(Clear{scratch, bytes});
    for (std::size_t k = 0; k < ready.functions.size(); ++k) {
      const Launch& launch = schedule.launches[k];
      std::uint64_t* arguments = next;
      next = write_arguments(step, bindings, next);
      *next++ = reinterpret_cast<std::uintptr_t>(scratch);
      next = std::ranges::copy(launch.extras, next).out;
      if (std::cmp_greater(next - arguments, most_argument_words)) {
        std::byte* const place = scratch + schedule.scratch_bytes;
        commands.emplace_back(runtime::cuda::Upload{place, {arguments, next}});
        *(arguments = next++) = reinterpret_cast<std::uintptr_t>(place);
      }
      commands.emplace_back(runtime::cuda::Launch{
          ready.functions[k], launch.blocks, launch.threads, {arguments, next}});
    }
    if (add_calls) add_calls({bindings.buffers, step.buffers}, device_, commands);
    return next;
  }

  void wait() const override { gpu_.wait(); }

  int device_;
  Options options_;
  runtime::cuda::Gpu& gpu_;
  std::size_t check_bytes_, words_ = 0;
  std::vector<Ready> steps_;
  std::int64_t launches_ = 0, lap_steps_ = 0;
  const ir::Loop* loop_ = nullptr;                            ///< that it is the body of
  std::unique_ptr<runtime::cuda::GraphQueue> graphs_, laps_;  ///< end before the modules
};

}  // namespace

std::unique_ptr<const Program> load(const ir::Plan& plan, Target target) {
  return std::make_unique<GpuProgram>(plan, target);
}

bool is_at_hand(const ir::Step& step, Target target) {
  return engine::is_at_hand(toolchain_for(target.device), source_of(step, {target.deterministic}));
}

runtime::Bundle::Images images(std::span<const ir::Step> steps, GpuTarget target) {
  std::vector<KernelSource> sources;
  for (const ir::Step& step : steps) {
    for (const bool deterministic : {false, true})
      sources.push_back(source_of(step, {deterministic}));
  }
  return kernel_images(Nvrtc({"a GPU", target.architecture, 1000 * target.cuda}, name_of(target)),
                       sources);
}

}  // namespace weft::engine::cuda
