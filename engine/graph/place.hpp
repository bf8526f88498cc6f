// Which device an array is on.
//
// A place is a GPU's ordinal, `runtime::on_host`, or `anywhere`. What is made from C++ numbers and
// iotas alone can be anywhere, so it follows the arrays that it meets. The functions that give the
// user a new array tie it to the default device.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <weft/array.hpp>

#include "engine/graph/node.hpp"

namespace weft::engine {

inline int place_of(const Array& x) { return detail::Handle::node(x).place; }

/// Throws if the device is not there.
int checked_place(Device device);

/// The default device's. Throws if that device is not there.
int default_place();

/// Where what is at `place` is computed.
inline int resolved(int place) { return place == anywhere ? default_place() : place; }

[[noreturn]] void raise_mixed_places(int a, int b);

/// The place of a result with operands at these two.
inline int shared(int a, int b) {
  if (a != b && a != anywhere && b != anywhere) raise_mixed_places(a, b);
  return a == anywhere ? b : a;
}

/// Lets a GPU use memory of the host application's: throws a DeviceError unless it can reach it,
/// and puts Weft's work after the host's.
void admit(const char* operation, std::span<const std::byte> memory, int gpu);

/// The buffer itself if it is on `device`, else a copy there.
inline std::shared_ptr<runtime::Buffer> moved_to(std::shared_ptr<runtime::Buffer> buffer,
                                                 int device) {
  return buffer->device() == device ? std::move(buffer) : duplicate(*buffer, device);
}

}  // namespace weft::engine
