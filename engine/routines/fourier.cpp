// The Fourier transform along one axis: Weft's own on the CPU, and cuFFT's on a GPU.
#include <weft/elementwise.hpp>
#include <weft/fft.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/backend/routine.hpp"
#include "engine/primitives/definition.hpp"
#include "runtime/fourier/cufft.hpp"
#include "runtime/fourier/fourier.hpp"

namespace weft {
namespace {

using namespace rules;
using runtime::FourierTask;

/// The parameters are the kind, the divisor and the axis.
FourierTask task_of(const auto& words) {
  return {static_cast<FourierTask::Kind>(std::int64_t{words[0]}),
          static_cast<FourierTask::Divisor>(std::int64_t{words[1]})};
}

runtime::FourierJob fourier_job_of(const ir::Call& call) {
  const FourierTask task = task_of(call.parameters);
  const auto& [dtype, shape] = call.buffers[task.kind == FourierTask::Kind::to_real ? 1 : 0];
  const std::int64_t axis = call.parameters[2], outer = ir::product(std::span(shape).first(axis));
  return {
      task, dtype, outer, shape[axis],
      task.kind >= FourierTask::Kind::from_real ? 1 : ir::product(shape) / outer / shape[axis] / 2};
}

/// Every term of a line depends on every element.
Differential through(FourierTask task, const Differential& d, int axis) {
  const Differential result{primitive::fourier(task, d.amounts, axis)};
  return d.selected ? result.only(any(*d.selected, axis, keepdims)) : result;
}

/// The first and the last term of a real transform stand for themselves alone, and the rest for
/// two.
Differential inner_terms_times(double factor, const Differential& d) {
  const Array k = primitive::iota(d.amounts.shape(-1));
  return {where((k == 0) | (k == k.size() - 1), d.amounts, d.amounts * factor), d.selected};
}

struct Fourier final : engine::Routine, OneResult {
  std::string label(const ir::Node& node) const override {
    return std::array{"fft", "ifft", "rfft", "irfft"}[node.parameters()[0]];
  }

  // A GPU scales and conjugates in kernels.
  std::vector<ir::Node> substitutes(const ir::Node& node) const override {
    return {{Primitive::elementwise, node.dtype, {}, {0, 0}, {}, ir::Op::multiply},
            {Primitive::elementwise, node.dtype, {}, {0}, {}, ir::Op::negate}};
  }

  std::optional<Array> restored(const ir::Node& node, const Arrays& operands) const override {
    const std::span words = node.parameters();
    constexpr std::array transforms{fft::fft, fft::ifft, fft::rfft, fft::irfft};
    if (words.size() != 3 || words[0] < 0 || words[0] > 3 || words[1] < 0 || words[1] > 2)
      throw IOError("its graph is malformed: a Fourier transform is of no known kind");
    // `backward` leaves a forward transform undivided, and divides a backward one by the length.
    constexpr std::array norms{fft::Norm::backward, fft::Norm::ortho, fft::Norm::forward};
    const std::int64_t kind = words[0], divisor = words[1];
    return transforms[kind](operands[0], {}, std::int64_t{words[2]},
                            norms[kind % 2 == 0 ? divisor : 2 - divisor]);
  }

  engine::CpuWork on_cpu(const ir::Call& call, int threads) const override {
    const auto plan = runtime::FourierPlan::make(fourier_job_of(call), threads);
    return {[plan](engine::CallBuffers x, std::byte* scratch) { plan->run(x[0], x[1], scratch); },
            plan->scratch_bytes()};
  }

  engine::GpuWork on_gpu(const ir::Call& call) const override {
    return {.add_calls = [transform = runtime::cufft::prepare(fourier_job_of(call))](
                             engine::CallBuffers x, int device, auto& commands) {
      commands.emplace_back(transform(device, x[0], x[1]));
    }};
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::linear; }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    return through(task_of(operation.form.parameters()), *tangents[0],
                   static_cast<int>(operation.form.parameters()[2]));
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    const auto [kind, divisor] = task_of(operation.form.parameters());
    const auto axis = static_cast<int>(operation.form.parameters()[2]);
    const FourierTask adjoint{static_cast<FourierTask::Kind>(static_cast<int>(kind) ^ 1), divisor};
    const Differential share = through(
        adjoint, kind == FourierTask::Kind::from_real ? inner_terms_times(0.5, g) : g, axis);
    sums.add(operation.operands[0],
             kind == FourierTask::Kind::to_real ? inner_terms_times(2, share) : share);
  }

  Results batch(const Batch& batch) const override {
    return primitive::fourier(task_of(batch.form.parameters()), batch.whole(0),
                              static_cast<int>(batch.form.parameters()[2]) + 1);
  }
};

}  // namespace

namespace primitive {

extern const Definition fourier_routine = define<Fourier>();

Array fourier(FourierTask task, const Array& x, int axis) {
  const std::int64_t n = x.shape(axis);
  const DType dtype =
      task.kind == FourierTask::Kind::to_real ? real_dtype(x.dtype()) : complex_for(x.dtype());
  const Shape shape = with_extent(shape_of(x), axis,
                                  task.kind == FourierTask::Kind::from_real ? n / 2 + 1
                                  : task.kind == FourierTask::Kind::to_real ? 2 * (n - 1)
                                                                            : n);
  return call(fourier_routine, {x}, {{dtype, shape}},
              {static_cast<int>(task.kind), static_cast<int>(task.divisor), axis})[0];
}

}  // namespace primitive
}  // namespace weft
