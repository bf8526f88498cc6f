#include "tests/simulator/grid.hpp"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <ctime>
#include <list>
#include <numeric>
#include <random>
#include <vector>

#include <fmt/format.h>

#include "runtime/system/cpu.hpp"
#include "tests/simulator/fault.hpp"
#include "tests/simulator/fiber.hpp"
#include "tests/simulator/machine.hpp"
#include "tests/simulator/memory.hpp"

namespace weft_simulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr std::size_t resident_blocks = 4;
constexpr int most_fruitless_turns = 100'000;
constexpr Word poison_word = 0x0101'0101'0101'0101 * poison;

/// WEFT_SIMULATOR_SEED picks the schedule, so that a failure can be repeated.
std::minstd_rand dice(setting("SEED", 0) + 1);

enum class State : std::uint8_t { ready, paused, exchanging, at_barrier, finished };

struct Thread {
  Fiber fiber;
  State state = State::ready;
  unsigned mask = 0;  ///< of its exchange
  Word offer = 0;     ///< in its exchange
  int site = 0;       ///< of its barrier
};

struct Warp {
  unsigned first = 0;  ///< thread
  std::array<Thread, warp_size> lanes{};
  std::array<Word, warp_size> offers{};  ///< of the latest exchange
};

/// What the functions in Host act on.
struct {
  const Code* code;
  const void* arguments;
  Warp* warp;
  Thread* thread;
  unsigned order, visited;  ///< of this round of the warp's lanes
} current;

Host the_host;
Fiber scheduler;

/// Lets go the lanes of one exchange that all have reached. False if there is none.
bool complete_exchange(Warp& warp) {
  unsigned tried = 0;
  for (unsigned first = 0; first < warp_size; ++first) {
    const unsigned mask = warp.lanes[first].mask;
    if (warp.lanes[first].state != State::exchanging || (tried >> first & 1) != 0) continue;
    unsigned arrived = 0, finished = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const Thread& thread = warp.lanes[lane];
      arrived |= unsigned{thread.state == State::exchanging && thread.mask == mask} << lane;
      finished |= unsigned{thread.state == State::finished} << lane;
    }
    tried |= arrived;
    if (arrived != (mask & ~finished)) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const bool takes_part = (arrived >> lane & 1) != 0;
      warp.offers[lane] = takes_part ? warp.lanes[lane].offer : poison_word;
      if (takes_part) warp.lanes[lane].state = State::ready;
    }
    return true;
  }
  return false;
}

void start_round() {
  current.order = dice() % warp_size;
  current.visited = 0;
}

/// Makes another of the warp's threads the current one. Null if none can go on.
Thread* next_thread() {
  for (;; start_round()) {
    while (current.visited < warp_size) {
      const unsigned lane = current.visited++ ^ current.order;
      if (current.warp->lanes[lane].state != State::ready) continue;
      the_host.thread.x = current.warp->first + lane;
      return current.thread = &current.warp->lanes[lane];
    }
    if (!complete_exchange(*current.warp)) return nullptr;
  }
}

void run_threads();

// Threads hand over to each other directly. They mostly wait at one place, so the processor then
// predicts the returns that follow.
void hand_over(Fiber& from, Thread* to) {
  if (to == nullptr) return from.switch_to(scheduler);
  if (!to->fiber.started()) to->fiber.start(run_threads);
  if (&to->fiber != &from) from.switch_to(to->fiber);
}

/// A thread that ends leaves its stack to the next, if that has none yet.
void run_threads() {
  for (;;) {
    current.code->entry.run(current.arguments);
    Thread& finished = *current.thread;
    finished.state = State::finished;
    Thread* const next = next_thread();
    if (next != nullptr && !next->fiber.started()) {
      std::swap(next->fiber, finished.fiber);
    } else {
      finished.fiber.discard();
      hand_over(finished.fiber, next);
    }
  }
}

void wait_as(State state) {
  Thread& waiting = *current.thread;
  waiting.state = state;
  hand_over(waiting.fiber, next_thread());
}

void run_warp(Warp& warp) {
  current.warp = &warp;
  for (Thread& thread : warp.lanes) {
    if (thread.state == State::paused) thread.state = State::ready;
  }
  start_round();
  if (Thread* const first = next_thread()) hand_over(scheduler, first);
}

class Block {
 public:
  enum class Turn : std::uint8_t { paused, advanced, finished };

  Block(unsigned index, unsigned threads)
      : index_(index), warps_((threads + warp_size - 1) / warp_size), order_(warps_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (const unsigned k : order_) warps_[k].first = k * warp_size;
    for (unsigned k = threads; k % warp_size != 0; ++k)
      warps_.back().lanes[k % warp_size].state = State::finished;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    for (Warp& warp : warps_) {
      for (Thread& thread : warp.lanes) thread.fiber.discard();
    }
  }

  Turn take_turn() {
    const std::span<std::byte> shared = current.code->shared;
    if (shared_.empty()) {
      std::ranges::fill(shared, std::byte{poison});
    } else {
      std::ranges::copy(shared_, shared.begin());
    }
    the_host.block.x = index_;
    std::ranges::shuffle(order_, dice);
    for (const unsigned k : order_) run_warp(warps_[k]);
    const Turn turn = pass_barrier();
    if (turn != Turn::finished) shared_.assign(shared.begin(), shared.end());
    return turn;
  }

 private:
  Turn pass_barrier() {
    const Thread* waiting = nullptr;
    bool stuck = false;
    for (const Warp& warp : warps_) {
      for (const Thread& thread : warp.lanes) {
        if (thread.state == State::paused) return Turn::paused;
        if (thread.state == State::finished) continue;
        if (waiting == nullptr) waiting = &thread;
        stuck = stuck || thread.state != State::at_barrier || thread.site != waiting->site;
      }
    }
    if (waiting == nullptr) return Turn::finished;
    if (stuck)
      throw Fault{CUDA_ERROR_LAUNCH_FAILED, "a block's threads wait at different barriers"};
    for (Warp& warp : warps_) {
      for (Thread& thread : warp.lanes) {
        if (thread.state == State::at_barrier) thread.state = State::ready;
      }
    }
    return Turn::advanced;
  }

  unsigned index_;
  std::vector<Warp> warps_;
  std::vector<unsigned> order_;
  std::vector<std::byte> shared_;  ///< between its turns
};

/// While it lives, a signal that this thread causes jumps to `landing`.
class SignalTrap {
 public:
  static inline sigjmp_buf landing;

  SignalTrap() {
    struct sigaction action{};
    action.sa_flags = SA_NODEFER;
    action.sa_handler = [](int number) {
      if (is_trapping) siglongjmp(landing, number);
      std::signal(number, SIG_DFL);
    };
    for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &action, &before_[k]);
    is_trapping = true;
  }
  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;

  ~SignalTrap() {
    is_trapping = false;
    for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &before_[k], nullptr);
  }

 private:
  static constexpr std::array signals{SIGSEGV, SIGILL, SIGFPE};
  static inline thread_local bool is_trapping = false;

  std::array<struct sigaction, signals.size()> before_{};
};

void run_blocks(std::vector<unsigned>& waiting, std::list<Block>& resident, unsigned threads) {
  for (int fruitless = 0; !waiting.empty() || !resident.empty();) {
    for (; resident.size() < resident_blocks && !waiting.empty(); waiting.pop_back())
      resident.emplace_back(waiting.back(), threads);
    const auto block = std::next(resident.begin(), static_cast<long>(dice() % resident.size()));
    const Block::Turn turn = block->take_turn();
    if (turn == Block::Turn::finished) resident.erase(block);
    fruitless = turn == Block::Turn::paused ? fruitless + 1 : 0;
    if (fruitless > most_fruitless_turns)
      throw Fault{CUDA_ERROR_LAUNCH_TIMEOUT, "every resident block is spinning"};
  }
}

Fault fault_for(int signal) {
  const std::string where =
      fmt::format("thread {} of block {} ", the_host.thread.x, the_host.block.x);
  if (signal == SIGSEGV) return {CUDA_ERROR_ILLEGAL_ADDRESS, where + "goes outside its buffers"};
  if (signal == SIGFPE) return {CUDA_ERROR_LAUNCH_FAILED, where + "makes an undefined division"};
  return {CUDA_ERROR_MISALIGNED_ADDRESS, where + "makes a misaligned access, or overruns an array"};
}

}  // namespace

Host& host() {
  the_host.barrier = [](int site) {
    current.thread->site = site;
    wait_as(State::at_barrier);
  };
  the_host.exchange = [](unsigned mask, Word value) -> const Word* {
    current.thread->mask = mask;
    current.thread->offer = value;
    wait_as(State::exchanging);
    return current.warp->offers.data();
  };
  the_host.pause = [] { wait_as(State::paused); };
  the_host.preempt = [] {
    if (dice() % 8 == 0) wait_as(State::paused);
  };
  return the_host;
}

void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const void* arguments) {
  const Code code = kernel.module->code_of(kernel.name);
  const std::clock_t start = std::clock();
  current.code = &code;
  current.arguments = arguments;
  the_host.blocks.x = blocks;
  the_host.threads.x = threads;
  std::vector<unsigned> waiting(blocks);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::shuffle(waiting, dice);
  std::list<Block> resident;

  const weft::runtime::FloatMode mode;
  const SignalTrap trap;
  // A jump skips only the kernel's frames and those of `run_blocks`, which own nothing.
  if (const int signal = sigsetjmp(SignalTrap::landing, 0)) throw fault_for(signal);
  run_blocks(waiting, resident, threads);
  kernel.module->has_run_for(std::clock() - start);
}

}  // namespace weft_simulator
