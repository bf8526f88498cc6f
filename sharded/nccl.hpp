// Moving bytes straight from one rank's GPU to another's.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <weft/array.hpp>

namespace weft::sharded {

/// Bytes in a GPU's memory that go to a rank or come from it.
template <class Byte>
struct Parcel {
  int peer;
  std::span<Byte> bytes;
};

/// One rank's end of an NCCL communicator, which is tied to one GPU. NCCL is opened on first use.
/// A transfer runs on Weft's stream, and is waited for. A failure is a DeviceError.
class Nccl {
 public:
  /// What all ranks need in order to meet.
  using Id = std::array<char, 128>;

  /// Whether NCCL is installed, and WEFT_NCCL allows it.
  static bool is_available();
  static Id new_id(Device gpu);

  /// Collective. NCCL refuses ranks that share a GPU.
  Nccl(Device gpu, const Id& id, int rank, int size);
  ~Nccl();
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  void exchange(std::span<const Parcel<const std::byte>> sends,
                std::span<const Parcel<std::byte>> receives) const;
  /// Fills `parts`, which has one for each rank, side by side.
  void all_gather(std::span<const std::byte> own, std::span<const Parcel<std::byte>> parts) const;

  const Device device;

 private:
  void* communicator_ = nullptr;
};

}  // namespace weft::sharded
