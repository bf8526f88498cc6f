// The functions are called by their names, so that building Weft does not need cuSOLVER's headers.
#include "runtime/routines/cusolver.hpp"

#include <algorithm>
#include <mutex>
#include <optional>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cuda/gpu.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/routines/cublas.hpp"
#include "runtime/routines/toolkit.hpp"

namespace weft::runtime::cusolver {
namespace {

using Kind = MatrixTask::Kind;

// The enumerators.
constexpr int allocation_failed = 2, as_it_is = 0, transposed = 1, upper = 1;

const ToolkitLibrary& library(int device) {
  static const auto& opened =
      *new ToolkitLibrary(device, "libcusolver.so.12", "libcusolver.so.11", allocation_failed);
  return opened;
}

/// cuSOLVER on one GPU.
struct Session {
  std::mutex mutex;
  void* handle = nullptr;
};
constinit std::array<Session, cuda::most_gpus> sessions;

class Solver {
 public:
  Solver(int device, const MatrixJob& job, void* handle)
      : device_(device), job_(job), handle_(handle) {}

  void run(const MatrixJob::Memory& memory) {
    const auto [x, y, z] = memory.others;
    std::byte *const a = memory.work, *const info = memory.status;
    const auto m = static_cast<int>(job_.rows), n = static_cast<int>(job_.columns),
               k = static_cast<int>(job_.vectors);
    const bool is_complex = detail::is_complex(job_.dtype);
    switch (job_.task.kind) {
      case Kind::lu:
        reserve("getrf", m, n, a, m);
        return call("getrf", m, n, a, m, workspace_->data(), x, info);
      case Kind::solve:
        return call("getrs", job_.task.transposed ? as_it_is : transposed, m, n, x, m, y, a, m,
                    info);
      case Kind::cholesky:
        reserve("potrf", upper, n, a, n);
        return call("potrf", upper, n, a, n, workspace_->data(), size_, info);
      case Kind::qr: {
        const Buffer factors(job_.columns * itemsize(job_.dtype), device_);
        reserve("geqrf", m, n, a, m);
        call("geqrf", m, n, a, m, factors.data(), workspace_->data(), size_, info);
        if (k == 0) return;
        cuda::gpu(device_).copy(x, a, job_.matrix_bytes());
        const char* const name = is_complex ? "ungqr" : "orgqr";
        reserve(name, m, k, n, x, m, factors.data());
        return call(name, m, k, n, x, m, factors.data(), workspace_->data(), size_, info);
      }
      case Kind::eigh: {
        const char* const name = is_complex ? "heevd" : "syevd";
        reserve(name, int{k > 0}, upper, n, a, n, x);
        return call(name, int{k > 0}, upper, n, a, n, x, workspace_->data(), size_, info);
      }
      case Kind::svd: {
        const Buffer unconverged(job_.columns * itemsize(job_.dtype), device_);
        const signed char wanted = k == 0 ? 'N' : k == n ? 'S' : 'A';
        reserve("gesvd", m, n);
        return call("gesvd", wanted, wanted, m, n, a, m, x, y, m, z, n, workspace_->data(), size_,
                    unconverged.data(), info);
      }
    }
  }

 private:
  void call(std::string_view name, auto... arguments) const {
    library(device_).call(
        device_, fmt::format("cusolverDn{}{}", static_cast<char>(job_.letter() - 'a' + 'A'), name),
        handle_, arguments...);
  }

  void reserve(std::string_view name, auto... arguments) {
    call(fmt::format("{}_bufferSize", name), arguments..., &size_);
    const std::size_t bytes = std::size_t(std::max(size_, 1)) * itemsize(job_.dtype);
    if (!workspace_ || workspace_->bytes() < bytes) workspace_.emplace(bytes, device_);
  }

  int device_;
  const MatrixJob& job_;
  void* handle_;
  int size_ = 0;
  std::optional<Buffer> workspace_;
};

}  // namespace

cuda::LibraryCall factorise(int device, const MatrixJob& job, const MatrixJob::Memory& memory) {
  const bool is_triangular =
      job.task.kind == Kind::solve && job.task.method != MatrixTask::Method::lu;
  const cuda::LibraryCall substitute =
      is_triangular ? cublas::substitute(device, job, memory) : nullptr;
  if (!is_triangular) library(device).require(job.task.name());
  return [=](void* stream) {
    cuda::gpu(device).copy(memory.work, memory.operand, job.count * job.matrix_bytes());
    if (substitute) return substitute(stream);
    Session& session = sessions[device];
    const std::scoped_lock lock(session.mutex);
    if (session.handle == nullptr)
      library(device).call(device, "cusolverDnCreate", &session.handle);
    library(device).call(device, "cusolverDnSetStream", session.handle, stream);
    Solver solver(device, job, session.handle);
    for (std::int64_t k = 0; k < job.count; ++k) solver.run(job.part(memory, job.other_bytes(), k));
  };
}

}  // namespace weft::runtime::cusolver
