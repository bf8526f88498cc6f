// The calls that a binding to another language gets while the engine works.
#pragma once

#include <weft/interpreter.hpp>

namespace weft::engine {

using detail::StopFlag;

inline constinit std::atomic<detail::Interpreter*> interpreter = nullptr;
inline constinit const StopFlag never_set = 0;

/// Lets the interpreter's other threads run, from `begin` for as long as it lives.
class Suspension {
 public:
  Suspension() = default;
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  // An interpreter that is exiting ends the thread here, by unwinding it.
  ~Suspension() noexcept(false) {
    if (state_ != nullptr) interpreter.load()->resume(state_);
  }

  void begin() {
    if (state_ == nullptr && interpreter != nullptr) state_ = interpreter.load()->suspend();
  }

 private:
  void* state_ = nullptr;
};

/// Has the interpreter watch for an interrupt for as long as it lives, if `is_wanted`.
class Watch {
 public:
  explicit Watch(bool is_wanted)
      : flag_(is_wanted && interpreter != nullptr ? interpreter.load()->watch() : nullptr) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    if (flag_ != nullptr) interpreter.load()->unwatch();
  }

  const StopFlag* flag() const { return flag_ != nullptr ? flag_ : &never_set; }

 private:
  const StopFlag* const flag_;
};

}  // namespace weft::engine
