// Stand-ins for the arguments of a function that is being compiled.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/transforms/watcher.hpp"

namespace weft::transforms {

/// A dtype that a number argument is converted to, so that each call must check that it fits.
struct Fit {
  int argument;
  const char* operation;
  DType dtype;
};

/// Watches all that is made from the stand-ins, which keeps it from being evaluated.
class Tracer final : public Watcher, public std::enable_shared_from_this<Tracer> {
 public:
  Tracer() : Watcher(true) {}

  bool follow(Node& /*node*/) override { return true; }

  /// A stand-in for each argument: an array like it, or a weak number of its kind. The caller keeps
  /// them until the trace has ended.
  std::vector<Operand> stand_ins(std::span<const Operand> arguments);

  /// The argument that the node stands in for, or -1.
  int argument_of(const Node& node) const;

  void require_fit(const Node& number, const char* operation, DType dtype);
  const std::vector<Fit>& fits() const { return fits_; }

 private:
  std::vector<const Node*> stand_ins_;
  std::mutex mutex_;
  std::vector<Fit> fits_;
};

/// Notes that the number which `stand_in` stands for has to fit `dtype`.
void require_fit_at_call(const char* operation, const Array& stand_in, DType dtype);

}  // namespace weft::transforms
