// Sorting along the last axis, which gains nothing from fusion.
#include <array>

#include "codegen/cuda/generate.hpp"
#include "engine/backend/routine.hpp"
#include "engine/primitives/definition.hpp"
#include "runtime/routines/sort.hpp"

namespace weft {
namespace {

using namespace rules;

/// The one parameter.
enum Wanted : std::uint8_t { sorted_values, sorting_positions, middle_values };

template <class Job>
Job job_of(const ir::Call& call) {
  const auto& [dtype, shape] = call.buffers[0];
  return {dtype, ir::product(shape) / shape[-1], shape[-1],
          call.parameters[0] == sorting_positions};
}

Arrays sorted_positions(const Array& x) {
  return positions_along(shape_of(x), x.ndim() - 1, primitive::argsort(x));
}

struct Sort final : engine::Routine, OneResult {
  std::string label(const ir::Node& node) const override {
    return std::array{"sort", "argsort", "select"}[node.parameters()[0]];
  }

  engine::CpuWork on_cpu(const ir::Call& call, int threads) const override {
    auto job = job_of<runtime::SortJob>(call);
    job.only_middle = call.parameters[0] == middle_values;
    return {[=](engine::CallBuffers x, std::byte* scratch) {
              runtime::sort(job, threads, x[0], x[1], scratch);
            },
            runtime::sort_scratch_bytes(job, threads)};
  }

  engine::GpuWork on_gpu(const ir::Call& call) const override {
    const auto job = job_of<codegen::cuda::Sort>(call);
    return {generate(job), schedule(job)};
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::piecewise; }

  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override {
    const Array& x = operation.operands[0];
    const Arrays positions = sorted_positions(x);
    return tangents[0]->moved(
        [&](const Array& part) { return primitive::gather(part, positions, shape_of(x)); });
  }

  void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const override {
    sums.add_at(operation.operands[0], sorted_positions(operation.operands[0]), g);
  }

  Results batch(const Batch& batch) const override {
    return primitive::like(batch.widened(), std::array{batch.whole(0)});
  }
};

}  // namespace

namespace primitive {

extern const Definition sort_routine = define<Sort>();

Array sort(const Array& x) {
  return call(sort_routine, {x}, {{x.dtype(), shape_of(x)}}, {sorted_values})[0];
}

Array sort_middle(const Array& x) {
  return call(sort_routine, {x}, {{x.dtype(), shape_of(x)}}, {middle_values})[0];
}

Array argsort(const Array& x) {
  return call(sort_routine, {x}, {{int64, shape_of(x)}}, {sorting_positions})[0];
}

}  // namespace primitive
}  // namespace weft
