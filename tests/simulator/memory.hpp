// A simulated GPU's memory.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

namespace weft_simulator {

/// Fills all memory that nothing has written. As a float it is vast, and as an index far outside.
inline constexpr unsigned char poison = 0x7e;

/// It ends just before a page that cannot be touched, and has guard bytes in the rest of its own.
/// They cannot be touched either, except through an Access.
class Allocation {
 public:
  explicit Allocation(std::size_t bytes);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(data_.data()); }
  std::size_t bytes() const { return data_.size(); }
  void set_reachable(bool reachable) const;
  bool guards_are_intact() const;

 private:
  std::span<std::byte> pages_, data_;
};

class Memory {
 public:
  explicit Memory(std::size_t capacity) : capacity_(capacity) {}

  /// 0 if there is no room.
  CUdeviceptr allocate(std::size_t bytes);
  /// The pool keeps what it is given until it is trimmed, and reuses it only for the same size.
  void free(CUdeviceptr address, bool into_pool);
  void trim();

  /// The allocation that holds all of these bytes, or null.
  const Allocation* find(CUdeviceptr address, std::size_t bytes) const;

 private:
  std::size_t capacity_, taken_ = 0;
  std::map<CUdeviceptr, std::unique_ptr<Allocation>> by_address_;
  std::multiset<std::size_t> pooled_;
};

/// Lets one copy or launch reach the allocations that it names, and no other.
class Access {
 public:
  explicit Access(std::vector<const Allocation*> allocations);
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

  /// Throws a Fault if one was overrun.
  void check_guards() const;

 private:
  std::vector<const Allocation*> allocations_;
};

}  // namespace weft_simulator
