#include "engine/backend/cpu/program.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "codegen/build_hash.hpp"
#include "codegen/cpu/math_library.hpp"
#include "codegen/cpu/whole_loop.hpp"
#include "engine/backend/compiler_module.hpp"
#include "engine/backend/cpu/stages.hpp"
#include "engine/backend/cpu/wavefront.hpp"
#include "engine/backend/kernel_store.hpp"
#include "engine/backend/loaded_bundles.hpp"
#include "engine/backend/routine.hpp"
#include "engine/backend/stepper.hpp"
#include "ir/kernel/print.hpp"
#include "runtime/system/settings.hpp"

namespace weft::engine::cpu {
namespace {

/// A kernel's arguments lie at the start of the scratch if there are more than this.
constexpr std::size_t most_arguments_on_stack = 256;
/// Of a loop whose steps share the cache.
constexpr std::size_t most_shared_buffers = 64;

std::size_t aligned(std::size_t bytes) { return (bytes + 63) & ~std::size_t{63}; }

class Llvm final : public Toolchain {
 public:
  explicit Llvm(CpuTarget cpu) : cpu_(cpu) {
    target = cpu.name;
    extension = ".kernel";
    prefix = fmt::format("{} {}\n", codegen::build_hash, target);
    bundle_prefixes = {prefix};
    lists = true;
  }

  void open() const override { open_compiler(); }

  std::vector<std::byte> compile(const KernelSource& source,
                                 const runtime::Digest& key) const override {
    codegen::Compilation result = open_compiler().compile(*source.step, cpu_, is_dumping());
    dump(key, ".ll", result.llvm_ir);
    dump(key, ".s", result.assembly);
    if (result.image.empty()) throw CompileError(result.error);
    return std::move(result.image);
  }

  std::shared_ptr<const void> load(std::span<const std::byte> image, const KernelSource& source,
                                   const runtime::Digest& key) const override {
    auto code = std::make_shared<const runtime::Code>(image);
    if (runtime::settings().perf)
      runtime::name_for_perf(*code, fmt::format("weft {} {}", source.kind, key.hex()));
    return code;
  }

 private:
  CpuTarget cpu_;
};

std::string text_of(const ir::Step& step, CpuTarget target) {
  if (const auto* kernel = std::get_if<ir::Kernel>(&step.work)) return ir::print(*kernel);
  const auto* loop = std::get_if<ir::Loop>(&step.work);
  if (loop == nullptr || !codegen::whole_loop_bytes(*loop, target)) return "";
  return fmt::format("{}with {} buffers\n", ir::print(*loop), step.buffers.size());
}

std::vector<KernelSource> sources_of(std::span<const ir::Step> steps, CpuTarget target) {
  std::vector<KernelSource> sources;
  for (const ir::Step& step : steps)
    sources.push_back({text_of(step, target), kind_of(step), &step});
  return sources;
}

bool works_in_place(const ir::Step& step, const ir::Kernel& kernel) {
  return std::ranges::any_of(kernel.effects, [&](const ir::Effect& effect) {
    return effect.buffer != ir::none &&
           std::ranges::count(step.buffers, step.buffers[effect.buffer]) > 1;
  });
}

class CpuProgram final : public Program {
 public:
  CpuProgram(const ir::Plan& plan, int threads)
      : Program(plan, runtime::on_host), threads_(threads) {
    const CpuTarget target = cpu_target();
    library_ = codegen::math_table(target);
    const LoadedKernels loaded = load_kernels(Llvm(target), sources_of(plan.steps, target));
    identity = loaded.identity;
    auto steps = std::make_shared<std::vector<Ready>>();
    for (const ir::Step& step : plan.steps) {
      Ready& ready = steps->emplace_back(
          Ready{std::static_pointer_cast<const runtime::Code>(loaded.codes[steps->size()])});
      if (const auto* call = std::get_if<ir::Call>(&step.work)) {
        ready.call = routine_of(*call).on_cpu(*call, threads);
        continue;
      }
      if (argument_count(step) > most_arguments_on_stack)
        ready.spilled_bytes = aligned(8 * argument_count(step));
      if (const auto* loop = std::get_if<ir::Loop>(&step.work)) {
        prepare_loop(ready, step, *loop, target);
        continue;
      }
      const auto& kernel = std::get<ir::Kernel>(step.work);
      ready.schedule = codegen::schedule(kernel, target);
      ready.costs = codegen::costs_of(kernel, ready.schedule);
      // What has just been loaded is in the cache already.
      if (works_in_place(step, kernel)) ready.schedule.may_stream = false;
    }
    steps_ = std::move(steps);
    lay_out(plan.sizes);
  }

  CpuProgram(const ir::Loop& loop, int threads) : CpuProgram(*loop.body, threads) {
    loop_ = &loop;
    if (loop.bytes.size() <= most_shared_buffers)
      wavefront_ = Wavefront::plan(loop, partitions_, cpu_target(), threads);
  }

  CpuProgram(const CpuProgram& other, std::span<const std::int64_t> sizes)
      : Program(other), threads_(other.threads_), library_(other.library_), steps_(other.steps_) {
    lay_out(sizes);
  }

  std::unique_ptr<const Program> resized(std::span<const std::int64_t> sizes) const override {
    for (std::size_t k = 0; k < plan_.steps.size(); ++k) {
      if (!is_laid_out(k, sizes)) return std::make_unique<CpuProgram>(*this, sizes);
    }
    return nullptr;
  }

 private:
  struct Ready {
    std::shared_ptr<const runtime::Code> code;
    codegen::Schedule schedule{};
    codegen::Costs costs{};
    std::size_t spilled_bytes = 0;
    CpuWork call{};                            ///< in their place, for a routine
    std::shared_ptr<const Stepper> stepper{};  ///< for a loop that has no code of its own
    std::size_t loop_bytes = 0;
  };

  void prepare_loop(Ready& ready, const ir::Step& step, const ir::Loop& loop, CpuTarget target) {
    if (ready.code) {
      ready.loop_bytes = ready.spilled_bytes + codegen::whole_loop_bytes(loop, target).value_or(0);
    } else {
      ready.stepper = std::make_shared<Stepper>(step, std::make_unique<CpuProgram>(loop, threads_));
      ready.loop_bytes = ready.stepper->scratch_bytes();
      identity = runtime::Digest::of(identity.hex() + ready.stepper->body().identity.hex());
    }
  }

  bool is_laid_out(std::size_t k, std::span<const std::int64_t> sizes) const {
    const ir::Step& step = plan_.steps[k];
    const auto* kernel = std::get_if<ir::Kernel>(&step.work);
    if (kernel == nullptr) return true;
    const std::span now = arguments_of(step, sizes), planned = arguments_of(step, plan_.sizes);
    const auto is_same = [&](ir::Size size) { return size.in(now) == size.in(planned); };
    return (is_same(kernel->target_size) &&
            std::ranges::all_of(kernel->axes, is_same, &ir::Axis::extent)) ||
           (partitions_[k].is_whole() && codegen::is_small(*kernel, (*steps_)[k].costs, now));
  }

  void lay_out(std::span<const std::int64_t> sizes) {
    scratch_bytes = 0;
    partitions_.resize(plan_.steps.size());
    for (std::size_t k = 0; k < partitions_.size(); ++k) {
      const ir::Step& step = plan_.steps[k];
      const Ready& ready = (*steps_)[k];
      codegen::Partition& partition = partitions_[k];
      if (const auto* kernel = std::get_if<ir::Kernel>(&step.work))
        partition = codegen::partition(*kernel, ready.schedule, ready.costs,
                                       arguments_of(step, sizes), bytes_of(step, sizes), threads_);
      scratch_bytes = std::max({scratch_bytes, ready.call.scratch_bytes, ready.loop_bytes,
                                ready.spilled_bytes + aligned(partition.shared_bytes) +
                                    aligned(partition.workers * partition.worker_bytes)});
    }
  }

  std::int64_t run_steps(std::size_t first, std::size_t end,
                         const Bindings& bindings) const override {
    auto kernels = static_cast<std::int64_t>(end - first);
    for (std::size_t k = first; k < end; ++k) {
      if (const Ready& ready = (*steps_)[k]; ready.code) {
        launch(plan_.steps[k], ready, partitions_[k], bindings);
      } else if (ready.stepper) {
        kernels += ready.stepper->run(bindings) - 1;
      } else {
        ready.call.run({bindings.buffers, plan_.steps[k].buffers}, bindings.scratch);
      }
      bindings.require_no_stop();
    }
    return kernels;
  }

  bool run_together(std::int64_t steps, const Bindings& first) const override {
    const auto launch_part = [&](std::int64_t number, std::size_t k, codegen::Task::Range range) {
      std::array<std::byte*, most_shared_buffers> buffers;
      for (const int buffer : plan_.steps[k].buffers)
        buffers[buffer] = first.buffers[loop_->memory_at(buffer, number)];
      std::array<std::int64_t, ir::most_nested_loops> counters;
      std::ranges::copy(first.counters, counters.begin());
      counters[loop_->depth] = number;
      launch(plan_.steps[k], (*steps_)[k], partitions_[k],
             {buffers, first.numbers, first.sizes, first.checks, first.scratch, nullptr, counters,
              first.stop},
             range);
    };
    const auto spills = [](const Ready& ready) { return ready.spilled_bytes > 0; };
    return wavefront_ && std::ranges::none_of(*steps_, spills) &&
           wavefront_->run(steps, std::cref(launch_part), *first.stop);
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }
  void read(void* to, const void* from, std::size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }

  /// With a `part` of the first axis, it runs just that, on this thread.
  void launch(const ir::Step& step, const Ready& ready, const codegen::Partition& partition,
              const Bindings& bindings, std::optional<codegen::Task::Range> part = {}) const {
    std::array<std::uint64_t, most_arguments_on_stack> room;
    std::uint64_t* const arguments =
        ready.spilled_bytes > 0 ? reinterpret_cast<std::uint64_t*>(bindings.scratch) : room.data();
    write_arguments(step, bindings, arguments);

    codegen::Task task;
    task.arguments = arguments;
    task.library = library_;
    task.stop = bindings.stop;
    task.shared = bindings.scratch + ready.spilled_bytes;
    task.scratch_rows = task.shared + aligned(partition.shared_bytes);
    task.scratch_row_bytes = partition.scratch_row_bytes;
    task.prefetches = partition.prefetches ? 1 : 0;
    task.cache_mask = partition.streams && !part ? 0 : ~std::uint64_t{0};
    if (partition.stages.empty()) return (*ready.code)(&task);  // a whole loop
    if (part || partition.is_whole()) {
      const auto& kernel = std::get<ir::Kernel>(step.work);
      for (int axis = 0; axis < kernel.grid; ++axis)
        task.box[axis] = {0, kernel.axes[axis].extent.in(arguments_of(step, bindings.sizes))};
      if (part) task.box[0] = *part;
      task.phase = codegen::Phase::main, task.part = 0, task.parts = 1;
      return (*ready.code)(&task);
    }
    for (const codegen::Stage& stage : partition.stages)
      run_stage(*ready.code, partition, stage, task);
  }

  int threads_;
  const void* library_ = nullptr;
  std::shared_ptr<const std::vector<Ready>> steps_;  ///< which other sizes share
  std::vector<codegen::Partition> partitions_;
  const ir::Loop* loop_ = nullptr;  ///< that it is the body of
  std::optional<Wavefront> wavefront_;
};

}  // namespace

std::unique_ptr<const Program> load(const ir::Plan& plan, Target target) {
  return std::make_unique<CpuProgram>(plan, target.threads);
}

bool is_at_hand(const ir::Step& step, Target /*target*/) {
  return engine::is_at_hand(Llvm(cpu_target()), sources_of({&step, 1}, cpu_target())[0]);
}

runtime::Bundle::Images images(std::span<const ir::Step> steps, CpuTarget target) {
  return kernel_images(Llvm(target), sources_of(steps, target));
}

}  // namespace weft::engine::cpu
