// Factorisations and solves through LAPACK or cuSOLVER. engine/linalg/ has their derivatives.
#include "runtime/routines/lapack.hpp"
#include "engine/backend/routine.hpp"
#include "engine/graph/fail.hpp"
#include "engine/primitives/definition.hpp"
#include "runtime/routines/cusolver.hpp"

namespace weft {
namespace {

using namespace rules;
using runtime::MatrixJob;
using runtime::MatrixTask;

/// The parameters are the task, the dtype, the first operand's last two extents, and `vectors`. The
/// buffers' own shapes and dtypes are real.
MatrixJob matrix_job_of(const ir::Call& call) {
  const auto& words = call.parameters;
  MatrixJob job{MatrixTask::unpacked(words[0]),
                static_cast<DType>(words[1]),
                0,
                words[3],
                words[2],
                words[4]};
  const auto elements = [&](std::size_t k) {
    return ir::product(call.buffers[k].shape) / (is_complex(job.dtype) ? 2 : 1);
  };
  // One matrix that the whole batch shares solves for all the columns at once.
  if (job.task.kind == MatrixTask::Kind::solve)
    job.columns = elements(0) / ir::product(call.buffers[2].shape);
  job.count = elements(0) / (job.rows * job.columns);
  return job;
}

MatrixJob::Memory memory_of(const MatrixJob& job, engine::CallBuffers x) {
  const std::size_t inputs = job.task.kind == MatrixTask::Kind::solve ? 3 : 1;
  MatrixJob::Memory memory{x[0], x[inputs], x[inputs + 1]};
  // A solve reads its two others, and the rest write theirs.
  const std::size_t first = inputs > 1 ? 1 : 3;
  for (std::size_t k = 0; k < job.others().size(); ++k) memory.others[k] = x[first + k];
  return memory;
}

struct Lapack final : engine::Routine, NoDerivative {
  std::string label(const ir::Node& node) const override {
    return MatrixTask::unpacked(node.parameters()[0]).name();
  }

  engine::CpuWork on_cpu(const ir::Call& call, int threads) const override {
    const runtime::Lapack lapack(matrix_job_of(call), threads);
    return {[lapack](engine::CallBuffers x, std::byte* scratch) {
              lapack.run(memory_of(lapack.job, x), scratch);
            },
            lapack.scratch_bytes()};
  }

  engine::GpuWork on_gpu(const ir::Call& call) const override {
    return {.add_calls = [job = matrix_job_of(call)](engine::CallBuffers x, int device,
                                                     auto& commands) {
      commands.emplace_back(runtime::cusolver::factorise(device, job, memory_of(job, x)));
    }};
  }

  Results batch(const Batch& batch) const override {
    const std::span words = batch.form.parameters();
    const std::size_t inputs = batch.operands.size() - batch.form.slots();
    const bool shares = inputs > 1 && !batch.operands[1].is_mapped &&
                        !batch.operands[2].is_mapped && batch.operands[2].array.size() == words[3];
    Arrays operands;
    for (std::size_t k = 0; k < inputs; ++k)
      operands.push_back(k > 0 && shares ? batch.operands[k].array : batch.whole(k));
    Results results;
    for (Array& y : primitive::lapack(MatrixTask::unpacked(words[0]), operands, words[4]))
      results.push_back({std::move(y)});
    return results;
  }
};

}  // namespace

namespace primitive {

extern const Definition lapack_routine = define<Lapack>();

Arrays lapack(MatrixTask task, const Arrays& operands, std::int64_t vectors) {
  const Array& a = operands[0];
  const MatrixJob job{task, a.dtype(), 1, a.shape(-1), a.shape(-2), vectors};
  if (!job.fits())
    fail<ShapeError>(task.name(), "matrices of shape {} are too large for LAPACK's 32-bit integers",
                     shape_of(a));
  const Shape batch = std::span(shape_of(a)).first(a.ndim() - 2);
  std::vector<ir::Call::Type> results{{a.dtype(), shape_of(a)}, {int32, batch}};
  for (const auto& [dtype, last] :
       task.kind == MatrixTask::Kind::solve ? decltype(job.others()){} : job.others()) {
    Shape& shape = results.emplace_back(ir::Call::Type{dtype, batch}).shape;
    for (const std::int64_t extent : last) shape.push_back(extent);
  }
  return call(
      lapack_routine, operands, results,
      {task.packed(), static_cast<std::int64_t>(a.dtype()), a.shape(-2), a.shape(-1), vectors});
}

}  // namespace primitive
}  // namespace weft
