// A list of plain values, which allocates only when it outgrows the room that it has in itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <utility>

namespace weft::detail {

template <class T, std::size_t room>
class InlineList {
 public:
  InlineList() noexcept { data_ = inline_.data(); }
  InlineList(std::initializer_list<T> items) : InlineList() { append(items); }
  template <std::ranges::sized_range R>
    requires(!std::same_as<R, InlineList>)
  InlineList(const R& items) : InlineList() {
    append(items);
  }
  InlineList(InlineList&& other) noexcept { *this = std::move(other); }
  InlineList& operator=(InlineList&& other) noexcept {
    spill_ = std::move(other.spill_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, room);
    data_ = spill_ ? spill_.get() : inline_.data();
    other.data_ = other.inline_.data();
    if (!spill_) std::copy_n(other.inline_.begin(), size_, inline_.begin());
    return *this;
  }
  ~InlineList() = default;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& back() { return data_[size_ - 1]; }
  T& operator[](std::size_t k) { return data_[k]; }
  const T& operator[](std::size_t k) const { return data_[k]; }

  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]]
      move_to_heap(count);
  }
  void push_back(T item) {
    reserve(size_ + 1);
    data_[size_++] = item;
  }
  /// Adds items that have no value yet, and gives the first.
  T* extend(std::size_t count) {
    reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void append(const auto& items) {
    T* next = extend(std::ranges::size(items));
    for (const T item : items) *next++ = item;
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

 private:
  using Spill = T[];  // NOLINT(modernize-avoid-c-arrays)

  [[gnu::noinline]] void move_to_heap(std::size_t least) {
    const std::size_t capacity = std::max(least, 2 * capacity_);
    auto larger = std::make_unique_for_overwrite<Spill>(capacity);
    std::copy(begin(), end(), larger.get());
    spill_ = std::move(larger);
    data_ = spill_.get();
    capacity_ = capacity;
  }

  T* data_;
  std::size_t size_ = 0, capacity_ = room;
  std::unique_ptr<Spill> spill_;
  std::array<T, room> inline_;
};

}  // namespace weft::detail
