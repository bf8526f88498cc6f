#include "runtime/routines/sort.hpp"

#include <memory>

#include "runtime/routines/radix_sort.hpp"
#include "runtime/routines/select.hpp"
#include "runtime/routines/vector_sort.hpp"

namespace weft::runtime {
namespace {

using radix::Item;
using radix::Team;

template <class Bits>
constexpr Bits sign_bit = Bits{1} << (8 * sizeof(Bits) - 1);

template <class Bits>
struct IntegerOrder {
  static constexpr int crowding = 0;
  Bits sign;  ///< 0 for an unsigned dtype

  std::uint64_t operator()(Bits bits) const { return static_cast<Bits>(bits ^ sign); }
};

/// Both zeros get one key, and so do all NaNs.
template <class Bits>
struct FloatOrder {
  static constexpr int crowding = 6;
  Bits infinity;

  std::uint64_t operator()(Bits bits) const {
    constexpr std::uint64_t zero = sign_bit<Bits>;
    const std::uint64_t magnitude = bits & (zero - 1);
    const std::uint64_t negative = 0 - static_cast<std::uint64_t>(bits >= zero);
    return magnitude > infinity ? zero + infinity + 1 : zero + ((magnitude ^ negative) - negative);
  }
};

/// For words that hold a key above a position.
struct PackedOrder {
  int crowding;
  int position_bits;

  std::uint64_t operator()(std::uint64_t word) const { return word >> position_bits; }
};

/// Finds the positions that sort a row. Each position shares a word with as many high bits of its
/// key as fit, and those that tie are packed again with the bits that were left out.
template <class Bits, class Order>
class PositionSorter {
 public:
  using Word = Item<std::uint64_t>;

  PositionSorter(const Item<Bits>* row, std::size_t length, Order order)
      : row_(row), order_(order), packed_{Order::crowding, radix::width_of(length - 1)} {}

  void sort(Word* words, Word* spare, std::size_t size, Team team) const {
    sort_packed(words, spare, size, team, [](const Word*, std::size_t i) { return i; });
    radix::for_each_part(size, team, [&](std::size_t, std::size_t begin, std::size_t end) {
      const StoredPosition position = stored_position();
      for (std::size_t i = begin; i < end; ++i) words[i].bits = position(words, i);
    });
  }

 private:
  struct StoredPosition {
    std::uint64_t mask;
    std::size_t operator()(const Word* words, std::size_t i) const { return words[i].bits & mask; }
  };
  StoredPosition stored_position() const {
    return {(std::uint64_t{1} << packed_.position_bits) - 1};
  }

  template <class Position>
  void sort_packed(Word* words, Word* spare, std::size_t size, Team team, Position position) const {
    if (size <= radix::longest_in_cache) team = {};
    const auto key = [=, row = row_, order = order_](std::size_t i) {
      return order(row[position(words, i)].bits);
    };
    const radix::Survey keys = radix::survey(size, team, key);
    const int left_out = std::max(keys.top() + packed_.position_bits - 64, 0);
    const auto pack = [=, least = keys.least, shift = packed_.position_bits](std::size_t i) {
      words[i].bits = (key(i) - least) >> left_out << shift | position(words, i);
    };
    radix::for_each_part(size, team, [&](std::size_t, std::size_t begin, std::size_t end) {
      const auto local_pack = pack;  // which the stores cannot alias
      for (std::size_t i = begin; i < end; ++i) local_pack(i);
    });
    if (keys.sorted) return;

    radix::Sorter<std::uint64_t, PackedOrder>(packed_).sort(words, spare, size, team);
    if (left_out <= keys.bottom()) return;
    radix::for_each_tie(
        size, [words, packed = packed_](std::size_t i) { return packed(words[i].bits); },
        [&](std::size_t begin, std::size_t tied) {
          sort_packed(words + begin, spare + begin, tied, team, stored_position());
        });
  }

  const Item<Bits>* row_;
  Order order_;
  PackedOrder packed_;
};

/// How the threads share a job: each takes rows of its own, or all work on one row at a time.
struct Division {
  Division(const SortJob& job, int threads)
      : rows(job.rows),
        length(job.length),
        row_bytes(length * (job.positions ? sizeof(std::int64_t) : itemsize(job.dtype))),
        rows_per_task(std::max<std::size_t>(task_elements / std::max<std::size_t>(length, 1), 1)),
        tasks((rows + rows_per_task - 1) / rows_per_task),
        in_vectors(!job.positions && !job.only_middle && length >= shortest_in_vectors &&
                   rows * length >= large && can_vector_sort(job.dtype)) {
    if (!job.only_middle && length >= large && job.rows < 2 * threads && threads > 1) {
      team_size = std::min<std::size_t>(threads, length / task_elements);
    } else {
      workers = std::min<std::size_t>(threads, tasks);
    }
  }

  std::size_t team_bytes() const { return team_size * sizeof(radix::Notes); }
  std::size_t spare_bytes() const { return (row_bytes + 63) / 64 * 64; }

  static constexpr std::size_t task_elements = 1 << 13, large = 1 << 15, shortest_in_vectors = 128;
  std::size_t rows, length, row_bytes, rows_per_task, tasks;
  bool in_vectors;
  std::size_t workers = 1, team_size = 0;
};

struct Memory {
  const std::byte* in;
  std::byte* out;
  std::byte* scratch;  ///< the team's notes, then a spare row for each worker
};

template <class Bits, class Order>
void sort_rows(Order order, const SortJob& job, const Division& division, const Memory& memory) {
  const std::size_t length = division.length;
  const Team team(reinterpret_cast<radix::Notes*>(memory.scratch), division.team_size);
  std::uninitialized_default_construct(team.begin(), team.end());

  const auto sort_row = [&](std::size_t row, std::byte* spare) {
    const auto* in = reinterpret_cast<const Item<Bits>*>(memory.in) + row * length;
    std::byte* out = memory.out + row * division.row_bytes;
    if (job.positions) {
      using Word = Item<std::uint64_t>;
      PositionSorter<Bits, Order>(in, length, order)
          .sort(reinterpret_cast<Word*>(out), reinterpret_cast<Word*>(spare), length, team);
    } else if (division.in_vectors && reinterpret_cast<std::uintptr_t>(out) % sizeof(Bits) == 0) {
      vector_sort(job.dtype, memory.in + row * division.row_bytes, out, spare, length, team);
    } else {
      auto* items = reinterpret_cast<Item<Bits>*>(out);
      radix::for_each_part(length, team, [&](std::size_t, std::size_t begin, std::size_t end) {
        std::copy(in + begin, in + end, items + begin);
      });
      if (job.only_middle)
        return select_middle(items, length, [order](Item<Bits> x) { return order(x.bits); });
      radix::Sorter<Bits, Order>(order).sort(items, reinterpret_cast<Item<Bits>*>(spare), length,
                                             team);
    }
  };
  radix::for_each_task(division.tasks, division.workers, [&](std::size_t task, int worker) {
    std::byte* spare = memory.scratch + division.team_bytes() + worker * division.spare_bytes();
    const std::size_t first = task * division.rows_per_task;
    const std::size_t last = std::min(first + division.rows_per_task, division.rows);
    for (std::size_t row = first; row < last; ++row) sort_row(row, spare);
  });
}

}  // namespace

std::size_t sort_scratch_bytes(const SortJob& job, int threads) {
  const Division division(job, threads);
  return division.team_bytes() + division.workers * division.spare_bytes();
}

void sort(const SortJob& job, int threads, const std::byte* in, std::byte* out,
          std::byte* scratch) {
  if (job.rows == 0 || job.length == 0) return;
  const Division division(job, threads);
  const Memory memory{in, out, scratch};
  const auto as_floats = [&]<class Bits>(Bits infinity) {
    sort_rows<Bits>(FloatOrder<Bits>{infinity}, job, division, memory);
  };
  const auto as_integers = [&]<class Bits>(Bits) {
    const Bits sign = detail::is_signed(job.dtype) ? sign_bit<Bits> : 0;
    sort_rows<Bits>(IntegerOrder<Bits>{sign}, job, division, memory);
  };

  switch (job.dtype) {
    case float16: return as_floats(std::uint16_t{0x7c00});
    case bfloat16: return as_floats(std::uint16_t{0x7f80});
    case float32: return as_floats(std::uint32_t{0x7f80'0000});
    case float64: return as_floats(std::uint64_t{0x7ff0'0000'0000'0000});
    case bool_:
    case int8:
    case uint8: return as_integers(std::uint8_t{});
    case int16:
    case uint16: return as_integers(std::uint16_t{});
    case int32:
    case uint32: return as_integers(std::uint32_t{});
    case int64:
    case uint64: return as_integers(std::uint64_t{});
    case complex64:
    case complex128: return;  // which have no order
  }
}

}  // namespace weft::runtime
