// What a simulated kernel and the simulator know of each other. It is compiled into every kernel,
// so it includes nothing.
#pragma once

namespace weft_simulator {

using Word = unsigned long long;

struct Dim {
  unsigned x = 0, y = 0, z = 0;
};

struct Host {
  // Of the thread that is running.
  Dim thread{}, block{}, threads{1, 1, 1}, blocks{1, 1, 1};

  /// Waits for the block's other threads, which must be waiting at the same `site`.
  void (*barrier)(int site) = nullptr;
  /// Waits for the lanes in `mask`, and gives what each of the 32 offered.
  const Word* (*exchange)(unsigned mask, Word value) = nullptr;
  /// Lets other threads and blocks run.
  void (*pause)() = nullptr;
  /// Does so now and then.
  void (*preempt)() = nullptr;
  /// Hears of each access to memory while traffic is counted. `site` is the instruction.
  void (*access)(const void* address, unsigned long bytes, bool writes, const void* site) = nullptr;
};

/// A module exports one of these for each kernel, as `weft_entry_NAME`, and a `Host* weft_host`.
struct Entry {
  void (*run)(const void* arguments);
  unsigned long argument_bytes, pointed_bytes;  ///< the second, if the argument is an address
  unsigned most_threads;
};

}  // namespace weft_simulator
