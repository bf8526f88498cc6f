// Sanitizers do not see generated code. The processor does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::fuzz {

enum class End : std::uint8_t { front, back };

/// Bytes that touch an inaccessible page at one end, so that a step past that end is a crash.
class GuardedMemory {
 public:
  GuardedMemory(std::size_t bytes, End guarded);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return data_; }
  void forbid_writes() const;
  /// Whether the rest of the page at the other end is as it was.
  bool margin_is_intact() const;

 private:
  std::size_t bytes_, accessible_;
  std::byte *pages_, *data_;
};

}  // namespace weft::fuzz
