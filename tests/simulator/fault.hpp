// How the simulator's parts refuse.
#pragma once

#include <cuda.h>

#include <string>

namespace weft_simulator {

/// Thrown inside the simulator. The driver's functions return the code, and print the reason.
struct Fault {
  CUresult code;
  std::string reason;
};

}  // namespace weft_simulator
