#include "tests/simulator/fiber.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>
#include <vector>

/// Pushes the registers that a call preserves, leaves the stack pointer in `*from`, and undoes the
/// same on the stack at `to`.
extern "C" void weft_switch_stacks(void** from, void* to);
asm(R"(
  .pushsection .text
  .type weft_switch_stacks, @function
weft_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace weft_simulator {
namespace {

constexpr std::size_t stack_bytes = 256 << 10, guard_bytes = 4096;
constexpr int saved_registers = 6;

std::vector<std::byte*>& idle_stacks() {
  static auto& stacks = *new std::vector<std::byte*>;
  return stacks;
}

/// Gives the top. Each lies differently in its page, or all would compete for one cache set.
std::byte* new_stack() {
  static std::size_t made = 0;
  void* const mapped = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED || mprotect(mapped, guard_bytes, PROT_NONE) != 0) throw std::bad_alloc();
  return static_cast<std::byte*>(mapped) + stack_bytes - made++ * 320 % 4096;
}

}  // namespace

void Fiber::start(void (*body)()) {
  if (idle_stacks().empty()) idle_stacks().push_back(new_stack());
  stack_ = idle_stacks().back();
  idle_stacks().pop_back();
  // As `body` would find the stack after a call: a return address lies just below an aligned one.
  void** const top = reinterpret_cast<void**>(stack_);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(body);
  own_ = top - 2 - saved_registers;
}

void Fiber::discard() {
  if (started()) idle_stacks().push_back(std::exchange(stack_, nullptr));
}

void Fiber::switch_to(const Fiber& next) { weft_switch_stacks(&own_, next.own_); }

}  // namespace weft_simulator
