// An object for each thread, which may be asked for even while that thread ends.
#pragma once

#include <utility>

namespace weft::runtime {

/// Made on first use. Null once the thread's destructors have reached it: the host may still use
/// arrays in those that run later.
template <class T>
T* per_thread() {
  struct Slot {
    T* object = nullptr;
    bool opened = false;
  };
  static thread_local constinit Slot slot;
  if (T* const object = slot.object) [[likely]]
    return object;
  if (std::exchange(slot.opened, true)) return nullptr;
  struct Owner {
    ~Owner() { slot.object = nullptr; }
    T object;
  };
  static thread_local Owner owner;
  return slot.object = &owner.object;
}

}  // namespace weft::runtime
