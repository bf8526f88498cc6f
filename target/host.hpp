// What the library's own code needs of the processor that it is compiled for. Each header gives:
//
//   oldest_target    the least that Weft asks of a machine
//   detect_target()  the best that the processor and the operating system support, if any
//   relax()          a hint that the thread is waiting in a loop
//   FloatRegisters   the thread's floating-point mode and exception flags
#pragma once

#ifdef __x86_64__
#include "target/x86_64.hpp"  // IWYU pragma: export
#else
#include "target/aarch64.hpp"  // IWYU pragma: export
#endif
