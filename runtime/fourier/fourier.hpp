// Fourier transforms on the CPU.
#pragma once

#include <cstddef>
#include <memory>

#include <weft/dtype.hpp>

#include "runtime/routines/tasks.hpp"

namespace weft::runtime {

/// Transforms along the middle axis of (outer, length, inner). A real one has an even length. That
/// and any length that is not smooth have `inner` 1.
struct FourierJob {
  FourierTask task;
  DType dtype;  ///< float32 or float64, of the parts
  std::int64_t outer, length, inner;
};

/// Whether a length has only small factors. Any other is done as a convolution.
bool is_smooth(std::int64_t length);

/// A job with its tables.
class FourierPlan {
 public:
  static std::shared_ptr<const FourierPlan> make(const FourierJob& job, int threads);
  virtual ~FourierPlan() = default;

  virtual std::size_t scratch_bytes() const = 0;
  virtual void run(const std::byte* in, std::byte* out, std::byte* scratch) const noexcept = 0;
};

}  // namespace weft::runtime
