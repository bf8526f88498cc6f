// Runs a launch in an order that a GPU is free to choose, and that a faulty kernel will not like.
//
// A few blocks are resident at once, taken in shuffled order, and a random one gets the next turn.
// In its turn each of its warps, in shuffled order, runs as far ahead as barriers let it.
#pragma once

#include "tests/simulator/host.hpp"
#include "tests/simulator/module.hpp"

namespace weft_simulator {

/// What modules are to be given.
Host& host();

/// Throws a Fault for a bad access, for threads that wait at different barriers, and for a spin
/// that never ends. One launch runs at a time.
void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const void* arguments);

}  // namespace weft_simulator
