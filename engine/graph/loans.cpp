#include "engine/graph/loans.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace weft::engine {
namespace {

using detail::Handle;
using runtime::Buffer;

struct Reading;
/// By the address of the first byte. Addresses on a GPU are distinct from the host's.
using Readings = std::multimap<std::uintptr_t, std::weak_ptr<Reading>>;

struct Registry {
  std::mutex mutex;
  Readings readings;
  std::size_t longest = 0;
};

// Never destroyed, since arrays may outlive any destructor.
Registry& registry() {
  static Registry& all = *[] {
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return new Registry;
  }();
  return all;
}

std::uintptr_t address(const std::byte* byte) { return reinterpret_cast<std::uintptr_t>(byte); }

/// The readings less the windows' loans, each of which has one.
constinit std::atomic<std::int64_t> strays = 0;

/// Nothing that may free one of these is done under the registry's lock.
struct Reading : Buffer {
  explicit Reading(std::shared_ptr<Buffer> lent)
      : Buffer(lent->data(), lent->bytes(), nullptr, lent->device()), memory(std::move(lent)) {
    ++strays;
  }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() {
    --strays;
    const std::scoped_lock lock(registry().mutex);
    if (entry) registry().readings.erase(*entry);
  }

  std::shared_ptr<Buffer> memory;  ///< which keeps its owner
  std::weak_ptr<Loan> loan;
  std::optional<Readings::iterator> entry;
};

}  // namespace

class Loan : public std::enable_shared_from_this<Loan> {
 public:
  Loan(std::shared_ptr<Buffer> memory, const Shape& shape, DType dtype,
       std::optional<ir::Strided> layout)
      : memory_(std::move(memory)), shape_(shape), dtype_(dtype), layout_(std::move(layout)) {
    --strays;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { ++strays; }

  /// Makes a new reading the current one.
  void renew() {
    const auto buffer = std::make_shared<Reading>(memory_);
    buffer->loan = weak_from_this();
    Array fresh = primitive::input(
        buffer, layout_ ? Shape(memory_->bytes() / itemsize(dtype_)) : shape_, dtype_);
    const std::scoped_lock lock(registry().mutex);
    buffer->entry = registry().readings.emplace(address(buffer->data()), buffer);
    registry().longest = std::max(registry().longest, buffer->bytes());
    std::swap(reading_, fresh);
  }

  Array reading() const {
    std::unique_lock lock(registry().mutex);
    Array whole = reading_;
    lock.unlock();
    if (!layout_) return whole;
    std::vector<primitive::ViewAxis> axes;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis)
      axes.push_back({shape_[axis], 0, layout_->strides[axis]});
    return primitive::view(whole, axes, std::array{layout_->offset.guess()});
  }

  /// Whether nothing but this refers to the reading.
  bool is_idle(const Reading& reading) const {
    const std::scoped_lock lock(registry().mutex);
    const detail::Node& node = Handle::node(reading_);
    return node.buffer.get() == &reading && node.references.load() == 1;
  }

  // Elements that have not changed are not written, since another thread may be reading them.
  const std::byte* keep_packed(const std::shared_ptr<Buffer>& elements) {
    const std::scoped_lock lock(registry().mutex);
    if (!packed_) packed_ = elements;
    if (std::memcmp(packed_->data(), elements->data(), elements->bytes()) != 0)
      std::memcpy(packed_->data(), elements->data(), elements->bytes());
    return packed_->data();
  }

 private:
  std::shared_ptr<Buffer> memory_, packed_;
  Shape shape_;
  DType dtype_;
  std::optional<ir::Strided> layout_;
  Array reading_;
};

Array lend(std::shared_ptr<Buffer> memory, const Shape& shape, DType dtype,
           std::optional<ir::Strided> layout) {
  Array window =
      layout
          ? Handle::adopt(new detail::Node(ir::Primitive::view, dtype, shape, ir::product(shape)))
          : primitive::input(memory, shape, dtype);
  detail::Node& node = Handle::node(window);
  node.place = static_cast<std::int8_t>(memory->device());
  node.loan = std::make_shared<Loan>(std::move(memory), shape, dtype, std::move(layout));
  node.loan->renew();
  return window;
}

Array reading_of(const detail::Node& window) { return window.loan->reading(); }

Array window_on(const detail::Node& reading) {
  return lend(static_cast<const Reading&>(*reading.buffer).memory, reading.shape, reading.dtype);
}

bool has_stray_readings() { return strays.load(std::memory_order_relaxed) > 0; }

bool may_be_gone(const Buffer& reading) {
  const auto& own = static_cast<const Reading&>(reading);
  return own.loan.expired() && !own.memory->has_owner();
}

void spare_readers(std::span<const std::byte> memory) {
  const std::uintptr_t begin = address(memory.data());
  std::vector<std::weak_ptr<Reading>> near;
  {
    auto& [mutex, readings, longest] = registry();
    const std::scoped_lock lock(mutex);
    const auto end = readings.lower_bound(begin + memory.size());
    for (auto entry = readings.lower_bound(begin - std::min(begin, longest)); entry != end; ++entry)
      near.push_back(entry->second);
  }
  for (const std::weak_ptr<Reading>& candidate : near) {
    const std::shared_ptr<Reading> reading = candidate.lock();
    if (!reading || address(reading->memory->data()) + reading->bytes() <= begin ||
        !reading->borrowed())
      continue;
    const std::shared_ptr<Loan> loan = reading->loan.lock();
    if (loan && loan->is_idle(*reading)) continue;
    if (loan) loan->renew();
    reading->detach();
  }
}

const std::byte* keep_packed(const detail::Node& window, const std::shared_ptr<Buffer>& elements) {
  return window.loan->keep_packed(elements);
}

}  // namespace weft::engine
