// The CUDA driver as a host application uses it, and what the simulator has seen.
#pragma once

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cstdlib>

namespace weft::test {

/// Null if the driver, which Weft has opened, has no such function.
inline void* driver_function(const char* name) {
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
}

/// The arguments have to have the parameters' own sizes.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  CAPTURE(name);
  REQUIRE(reinterpret_cast<int (*)(Arguments...)>(driver_function(name))(arguments...) == 0);
}

inline bool is_simulated() { return driver_function("weft_simulator_calls") != nullptr; }

/// Counts the calls of one function of the driver or cuBLAS. Only the simulator can tell.
class Calls {
 public:
  explicit Calls(const char* function) : function_(function) {}

  void check(long expected) const {
    CAPTURE(function_);
    if (is_simulated()) CHECK(count() == expected);
  }
  long count() const { return so_far() - before_; }

 private:
  long so_far() const {
    const auto count =
        reinterpret_cast<long (*)(const char*)>(driver_function("weft_simulator_calls"));
    return count != nullptr ? count(function_) : 0;
  }

  const char* function_;
  long before_ = so_far();
};

/// Makes the simulator refuse one function for a scope.
struct Refusal {
  explicit Refusal(const char* function) { setenv("WEFT_SIMULATOR_REFUSE", function, 1); }
  ~Refusal() { unsetenv("WEFT_SIMULATOR_REFUSE"); }
  Refusal(const Refusal&) = delete;
  Refusal& operator=(const Refusal&) = delete;
};

}  // namespace weft::test
