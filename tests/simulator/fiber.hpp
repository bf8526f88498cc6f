// Cooperative threads. `swapcontext` makes a system call at each switch, which is far too slow.
#pragma once

#include <cstddef>

namespace weft_simulator {

class Fiber {
 public:
  /// The first switch to it will call `body`, which must not return: it ends by switching away.
  void start(void (*body)());
  /// Gives its stack back, whether it has finished or not.
  void discard();
  bool started() const { return stack_ != nullptr; }

  /// Leaves this fiber, which must be the running one. One that was never started stands for the
  /// thread's own stack.
  void switch_to(const Fiber& next);

 private:
  std::byte* stack_ = nullptr;
  void* own_ = nullptr;  ///< its stack pointer while it is not running
};

}  // namespace weft_simulator
