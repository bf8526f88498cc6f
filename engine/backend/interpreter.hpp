// The calls that a binding to another language gets while the engine works.
#pragma once

#include <weft/interpreter.hpp>

namespace weft::engine {

using detail::StopFlag;

inline constinit std::atomic<detail::Interpreter*> interpreter = nullptr;
inline constinit const StopFlag never_set = 0;

/// Lets the interpreter's other threads run for as long as it lives.
class Suspension {
 public:
  Suspension() : state_(host_ != nullptr ? host_->suspend() : nullptr) {}
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  // An interpreter that is exiting ends the thread here, by unwinding it.
  ~Suspension() noexcept(false) {
    if (state_ != nullptr) host_->resume(state_);
  }

 private:
  detail::Interpreter* const host_ = interpreter.load(std::memory_order_acquire);
  void* const state_;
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
