#include "runtime/routines/vector_sort.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <type_traits>

#include "runtime/system/cpu.hpp"
#include "runtime/system/library.hpp"

namespace weft::runtime {
namespace {

/// The functions of `hwy::Sorter`.
struct Highway : Library {
  using Library::Library;

  static const Highway& get() {
    static const Highway& highway = *new Highway(open_library("libhwy_contrib.so.1"));
    return highway;
  }

  template <class Key>
  void sort(Key* keys, std::size_t size) const {
    // A Sorter is a pointer to scratch. Highway 1.0 uses it on Arm, for 18 vectors of at most 256
    // bytes.
    alignas(256) std::array<std::byte, 8192> scratch;
    void* const sorter = scratch.data();
    if constexpr (sizeof(Key) == 4) {
      sort32(&sorter, keys, size);
    } else {
      sort64(&sorter, keys, size);
    }
  }

  template <class Key>
  using Sort = void (*)(const void* sorter, Key* keys, std::size_t size);
  Sort<std::int32_t> sort32 = find("_ZNK3hwy6SorterclEPimNS_13SortAscendingE");
  Sort<std::int64_t> sort64 = find("_ZNK3hwy6SorterclEPlmNS_13SortAscendingE");
};

/// Where the processor has no masked moves, Highway may load and store a whole vector past its
/// keys, which would undo another thread's writes. So the last vector is left out, and merged in
/// after.
template <class Key>
void sort_in_bounds(Key* keys, std::size_t size) {
  static const bool has_masked_moves = native_target().least_masked_load.has_value();
  if (has_masked_moves) return Highway::get().sort(keys, size);

  std::array<Key, host::oldest_target.vector_bytes / sizeof(Key)> last;
  Key* end = keys + size - last.size();
  std::sort(end, keys + size);
  std::copy_n(end, last.size(), last.begin());
  Highway::get().sort(keys, end - keys);
  for (std::size_t left = last.size(); left > 0; --left) {
    Key* const place = std::upper_bound(keys, end, last[left - 1]);
    std::copy_backward(place, end, end + left);
    place[left - 1] = last[left - 1];
    end = place;
  }
}

/// A one-to-one map from a dtype's bits to keys. A float's negative NaNs wrap round to the top.
template <class Key>
struct Coding {
  using Bits = std::make_unsigned_t<Key>;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(Key) - 1);

  explicit Coding(DType dtype) {
    if (detail::is_float(dtype)) {
      magnitude = sign - 1;
      shift = (Bits{1} << (dtype == float32 ? 23 : 52)) - 1;
    } else if (!detail::is_signed(dtype)) {
      shift = sign;
    }
  }

  Bits reflect(Bits bits) const { return bits ^ ((0 - bits / sign) & magnitude); }
  Key encode(Bits bits) const { return static_cast<Key>(reflect(bits) - shift); }
  Bits decode(Key key) const { return reflect(static_cast<Bits>(key) + shift); }
  Bits infinity() const { return magnitude - shift; }

  Bits magnitude = 0, shift = 0;
};

/// How many of the first `count` keys of a merge come from `a`.
template <class Key>
std::size_t share_of_first(std::span<const Key> a, std::span<const Key> b, std::size_t count) {
  std::size_t low = count - std::min(count, b.size()), high = std::min(count, a.size());
  while (low < high) {
    const std::size_t middle = std::midpoint(low, high);
    if (a[middle] <= b[count - middle - 1]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Without branches each step waits for the last, so it works from both ends at once.
template <class Key>
void merge(std::span<const Key> a, std::span<const Key> b, Key* out) {
  std::size_t i = 0, j = 0, a_end = a.size(), b_end = b.size();
  while (const std::size_t steps = std::min(a_end - i, b_end - j)) {
    for (std::size_t step = 0; step < steps; ++step) {
      const Key first_a = a[i], first_b = b[j], last_a = a[a_end - 1], last_b = b[b_end - 1];
      out[i + j] = std::min(first_a, first_b);
      out[a_end + b_end - 1] = std::max(last_a, last_b);
      i += first_a <= first_b, j += first_a > first_b;
      a_end -= last_a > last_b, b_end -= last_a <= last_b;
    }
  }
  std::copy(a.data() + i, a.data() + a_end, out + i + j);
  std::copy(b.data() + j, b.data() + b_end, out + i + j);
}

/// Joins the sorted parts in pairs of runs, each `run` parts long. Each thread writes one part.
template <class Key>
void merge_runs(const Key* from, Key* to, std::size_t size, std::size_t run, radix::Team team) {
  const auto start = [&](std::size_t part) {
    return size * std::min(part, team.size()) / team.size();
  };
  radix::for_each_part(size, team, [&](std::size_t part, std::size_t begin, std::size_t end) {
    const std::size_t first = part / (2 * run) * (2 * run), base = start(first);
    const std::span a(from + base, from + start(first + run));
    const std::span b(from + start(first + run), from + start(first + 2 * run));
    const std::size_t i = share_of_first(a, b, begin - base), k = share_of_first(a, b, end - base);
    merge(a.subspan(i, k - i), b.subspan(begin - base - i, end - begin - (k - i)), to + begin);
  });
}

template <class Key>
void sort_row(Coding<Key> coding, const std::byte* bytes, Key* out, Key* spare, std::size_t size,
              radix::Team team) {
  using Bits = typename Coding<Key>::Bits;
  const auto* in = reinterpret_cast<const radix::Item<Bits>*>(bytes);
  Key* keys = out;
  radix::for_each_part(size, team, [=](std::size_t, std::size_t begin, std::size_t end) {
    std::transform(in + begin, in + end, keys + begin,
                   [coding](auto item) { return coding.encode(item.bits); });
    sort_in_bounds(keys + begin, end - begin);
  });
  for (std::size_t run = 1; run < team.size(); run *= 2) {
    merge_runs(keys, spare, size, run, team);
    std::swap(keys, spare);
  }

  const auto place_of = [&](Bits bits) {
    return std::lower_bound(keys, keys + size, coding.encode(bits)) - keys;
  };
  const bool is_float = coding.magnitude != 0;
  std::size_t zero = is_float ? place_of(coding.sign) : size;
  std::size_t nan = is_float ? place_of(coding.infinity() + 1) : size;
  const bool has_ties = nan < size || (zero < size && coding.decode(keys[zero]) == coding.sign);
  radix::for_each_part(size, team, [=](std::size_t, std::size_t begin, std::size_t end) {
    std::transform(keys + begin, keys + end, out + begin,
                   [coding](Key key) { return static_cast<Key>(coding.decode(key)); });
  });
  // Zeros and NaNs tie whatever their bits, and keep the order that they came in.
  for (std::size_t i = 0; has_ties && i < size; ++i) {
    const Bits bits = in[i].bits, magnitude = bits & coding.magnitude;
    if (magnitude == 0) out[zero++] = static_cast<Key>(bits);
    if (magnitude > coding.infinity()) out[nan++] = static_cast<Key>(bits);
  }
}

}  // namespace

bool can_vector_sort(DType dtype) { return itemsize(dtype) >= 4 && Highway::get().missing.empty(); }

void vector_sort(DType dtype, const std::byte* in, std::byte* out, std::byte* spare,
                 std::size_t length, radix::Team team) {
  const auto with_keys = [&]<class Key>(Key) {
    sort_row(Coding<Key>(dtype), in, reinterpret_cast<Key*>(out), reinterpret_cast<Key*>(spare),
             length, team);
  };
  itemsize(dtype) == 4 ? with_keys(std::int32_t{}) : with_keys(std::int64_t{});
}

}  // namespace weft::runtime
