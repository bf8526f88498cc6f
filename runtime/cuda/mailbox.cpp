#include "runtime/cuda/mailbox.hpp"

#include <algorithm>
#include <bit>

namespace weft::runtime::cuda {
namespace {

constexpr std::size_t words_in_a_page = 512;

}  // namespace

class Mailboxes::Lent final : public Mailbox {
 public:
  Lent(Mailboxes& owner, Shelf& shelf, std::size_t words)
      : owner_(owner), shelf_(shelf), words_(shelf.idle.back(), words) {
    shelf.idle.pop_back();
  }
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

  ~Lent() override {
    if (inherited_driver()) return;
    const std::scoped_lock lock(owner_.mutex_);
    shelf_.idle.push_back(words_.data());
  }

  void fill(const std::byte* source) override {
    Context& context = owner_.context_;
    context.call("cuMemcpyDtoHAsync", context.cuda.cuMemcpyDtoHAsync, words_.data(),
                 address(source), words_.size_bytes(), context.stream().handle);
  }

  std::span<const std::uint64_t> read() const override {
    owner_.context_.wait();
    return words_;
  }

 private:
  Mailboxes& owner_;
  Shelf& shelf_;
  std::span<std::uint64_t> words_;
};

std::unique_ptr<Mailbox> Mailboxes::take(std::size_t words) {
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[std::bit_ceil(words)];
  if (shelf.idle.empty()) stock(shelf, std::bit_ceil(words));
  return std::make_unique<Lent>(*this, shelf, words);
}

void Mailboxes::stock(Shelf& shelf, std::size_t words) {
  const std::size_t count = std::max<std::size_t>(words_in_a_page / words, 1);
  shelf.idle.reserve(shelf.made + count);
  void* memory = nullptr;
  context_.call("cuMemHostAlloc", context_.cuda.cuMemHostAlloc, &memory, 8 * words * count, 0);
  shelf.made += count;
  for (std::size_t k = 0; k < count; ++k)
    shelf.idle.push_back(static_cast<std::uint64_t*>(memory) + k * words);
}

}  // namespace weft::runtime::cuda
