// Runs a loop from the host, a program for each step.
#pragma once

#include <memory>
#include <vector>

#include "engine/backend/program.hpp"

namespace weft::engine {

class Stepper {
 public:
  /// The step, which is a loop, outlives it.
  Stepper(const ir::Step& step, std::unique_ptr<const Program> body);

  /// `outer` is of the program around it. Gives how many kernels it ran.
  std::int64_t run(const Bindings& outer) const;

  const Program& body() const { return *body_; }
  std::size_t scratch_bytes() const { return own_bytes_ + body_->scratch_bytes; }

 private:
  bool goes_on(const Bindings& inner) const;
  void move_state_home(const Bindings& outer, std::span<std::byte*> buffers) const;

  const ir::Step& step_;
  const ir::Loop& loop_;
  std::unique_ptr<const Program> body_;
  std::vector<std::size_t> offsets_;  ///< in the scratch, of the buffers that are no operands
  std::vector<int> rotating_;         ///< the buffers that do not keep their memory
  std::size_t spare_offset_ = 0, own_bytes_ = 0;
};

}  // namespace weft::engine
