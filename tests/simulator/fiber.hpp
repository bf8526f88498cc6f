// Cooperative threads. `swapcontext` makes a system call at each switch, which is far too slow.
#pragma once

#include <cstddef>

namespace weft_simulator {

class Fiber {
 public:
  /// The first `resume` will call `body`, which must not return: it ends with a last `suspend`.
  void start(void (*body)());
  /// Gives its stack back, whether it has finished or not.
  void discard();
  bool started() const { return stack_ != nullptr; }

  /// From outside: runs it until it suspends.
  void resume();
  /// From inside.
  void suspend();

 private:
  std::byte* stack_ = nullptr;
  void* own_ = nullptr;     ///< its stack pointer while it is suspended
  void* caller_ = nullptr;  ///< that of `resume` while it runs
};

}  // namespace weft_simulator
