// Matrix products through cuBLAS, which is opened when the first large one is made.
#pragma once

#include <mutex>

#include "runtime/cuda/command.hpp"
#include "runtime/cuda/context.hpp"

namespace weft::runtime::cuda {

/// cuBLAS on one GPU.
class Blas {
 public:
  explicit Blas(Context& context) : context_(context) {}

  /// False if there is no cuBLAS that the driver can run. Throws if it does not start.
  bool works();
  void queue(const Product& product);

 private:
  /// Calls a function of cuBLAS in the context, and throws unless its status is success.
  template <class Body>
  void call(const char* name, Body body) const;

  Context& context_;
  std::mutex mutex_;
  void* handle_ = nullptr;
  CUstream stream_ = nullptr;  ///< the handle's
};

}  // namespace weft::runtime::cuda
