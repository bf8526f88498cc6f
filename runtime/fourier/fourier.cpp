// A short line takes one lane. A long one is seen as a matrix, whose columns are transformed and
// stored as rows, and whose new columns are then transformed in place. A real line is a complex one
// of half the length. A length with a large factor is Bluestein's convolution of a smooth one.
//
// A backward transform is the conjugate of the forward one of the conjugate.
#include "runtime/fourier/fourier.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "runtime/fourier/tables.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace weft::runtime {
namespace {

using namespace fourier;
using Kind = FourierTask::Kind;

/// In elements: what is worth a thread, and what goes through all steps while it is in the cache.
constexpr std::int64_t least_share = 1 << 14, cached = 1 << 12;

/// Columns of this length, whose rows are `far` bytes apart or more, would evict each other from
/// the cache. So they are copied to a tile of about so many bytes, in whole cache lines.
constexpr std::int64_t least_staged = 64, far = 1024, tile_bytes = 1 << 17;

std::size_t aligned(std::size_t bytes) { return (bytes + 63) & ~std::size_t{63}; }

/// Some threads, each with a buffer.
struct Team {
  /// Calls `work(task, buffer)` for each task. A thread takes a run of neighbours at a time.
  void share(std::int64_t tasks, const auto& work) const {
    if (workers == 1) {
      for (std::int64_t task = 0; task < tasks; ++task) work(task, buffers);
      return;
    }
    const std::int64_t run = std::max<std::int64_t>(tasks / (std::int64_t{8} * workers), 1);
    std::atomic<std::int64_t> next = 0;
    const auto take = [&](int worker) {
      for (std::int64_t first = 0; (first = next.fetch_add(run)) < tasks;) {
        for (std::int64_t task = first; task < std::min(first + run, tasks); ++task)
          work(task, buffers + worker * bytes);
      }
    };
    run_workers(workers, std::cref(take));
  }

  /// Calls `work(start, count)` for the pieces of a line.
  void split(std::int64_t length, const auto& work) const {
    share((length + cached - 1) / cached, [&](std::int64_t k, std::byte* /*buffer*/) {
      work(k * cached, std::min(cached, length - k * cached));
    });
  }

  /// `ahead`, if twice as far on from there is still in the job's operand or result. Prefetching
  /// memory that is not mapped is slow.
  template <class Z>
  std::int64_t lead(const Z* from, std::int64_t ahead) const {
    const auto first = reinterpret_cast<std::uintptr_t>(from), end = first + 2 * ahead * sizeof(Z);
    const auto holds = [&](std::span<const std::byte> array) {
      const auto start = reinterpret_cast<std::uintptr_t>(array.data());
      return first >= start && end <= start + array.size();
    };
    return std::ranges::any_of(arrays, holds) ? ahead : 0;
  }

  int workers;
  std::byte* buffers;
  std::size_t bytes;
  std::array<std::span<const std::byte>, 2> arrays{};
};

/// The forward transform of a smooth length.
template <class T>
class Smooth {
 public:
  using Z = std::complex<T>;

  Smooth(std::int64_t length, bool may_fold)
      : length_(length),
        width_(may_fold ? best_width(length) : 1),
        first_(butterflies_for<T>(length / width_)),
        second_(butterflies_for<T>(width_)) {
    if (width_ == 1) return;
    const Roots roots(length);
    twiddles_.reserve(length + lanes_ * width_);
    for (std::int64_t column = 0; column < first_.length; column += lanes_) {
      for (std::int64_t row = 0; row < width_; ++row) {
        for (int lane = 0; lane < lanes_; ++lane)
          twiddles_.emplace_back(roots[row * std::min(column + lane, first_.length - 1)]);
      }
    }
  }

  std::int64_t length() const { return length_; }
  std::size_t buffer_bytes() const {
    return aligned(first_.length * bytes_) +
           (first_.length >= least_staged ? tile_bytes + first_.length * 64 : 0);
  }

  /// Along the first axis of each of `count` matrices.
  void columns(const Z* in, Z* out, std::int64_t count, std::int64_t width, Factors<T> before,
               Factors<T> after, const Team& team) const {
    across({&first_, in, out, {width, 1}, {width, 1}, 0, before, after, nullptr, nullptr}, count,
           width, team);
  }

  /// `in` and `out` do not overlap.
  void rows(const Z* in, Z* out, std::int64_t count, Factors<T> before, Factors<T> after,
            const Team& team) const {
    const std::int64_t height = first_.length;
    if (width_ == 1)
      return across(
          {&first_, in, out, {1, length_}, {1, length_}, 0, before, after, nullptr, nullptr}, 1,
          count, team);
    across({&first_, in, out, {width_, 1}, {1, height}, 0, before, {}, nullptr, nullptr}, count,
           width_, team);
    across({&second_, out, out, {height, 1}, {height, 1}, 0, {}, after, twiddles_.data(), nullptr},
           count, height, team);
  }

 private:
  /// Transforms the `width` lines of each of `count` matrices.
  void across(const Lines<T>& all, std::int64_t count, std::int64_t width, const Team& team) const {
    const std::int64_t n = all.butterflies->length, size = sizeof(Z);
    const bool is_staged = all.from.pitch == 1 && n >= least_staged && width * size >= far;
    const std::int64_t band = is_staged
                                  ? std::clamp<std::int64_t>(tile_bytes / n / 64, 1, 8) * 64 / size
                              : width <= 256 ? width
                                             : 64;
    const std::int64_t bands = (width + band - 1) / band;
    team.share(count * bands, [&](std::int64_t task, std::byte* buffer) {
      const std::int64_t matrix = task / bands * n * width, first = task % bands * band,
                         own = std::min(band, width - first);
      Lines<T> lines = all;
      lines.in += matrix + first * all.from.pitch, lines.out += matrix + first * all.to.pitch;
      if (lines.twiddles != nullptr) lines.twiddles += first * n;
      lines.buffer = buffer;
      const std::int64_t ahead = is_staged             ? 0
                                 : all.from.pitch != 1 ? lanes_ * n
                                 : n * width <= cached ? n * width
                                                       : 128 / size;
      lines.ahead = all.in == all.out ? 0 : team.lead(lines.in, ahead),
      lines.out_ahead = team.lead(lines.out, ahead);
      if (!is_staged) return each_vector(lines, own);
      Z *const tile = reinterpret_cast<Z*>(buffer + aligned(first_.length * bytes_)), *const out =
                                                                                          lines.out;
      copy_rows(std::exchange(lines.in, tile), std::exchange(lines.from.step, band), tile, band, n,
                own);
      if (all.to.pitch == 1) lines.out = tile, lines.to.step = band;
      each_vector(lines, own);
      if (all.to.pitch == 1) copy_rows(tile, band, out, all.to.step, n, own);
    });
  }

  void each_vector(Lines<T> lines, std::int64_t count) const {
    for (;;) {
      lines.count = static_cast<int>(std::min<std::int64_t>(lanes_, count));
      run(lines, bytes_);
      if ((count -= lanes_) <= 0) return;
      lines.in += lanes_ * lines.from.pitch, lines.out += lanes_ * lines.to.pitch;
      if (lines.twiddles != nullptr) lines.twiddles += lanes_ * lines.butterflies->length;
    }
  }

  static void copy_rows(const Z* from, std::int64_t from_step, Z* to, std::int64_t to_step,
                        std::int64_t rows, std::int64_t width) {
    constexpr std::int64_t line = 64 / sizeof(Z), lead = 8;
    for (std::int64_t row = 0; row < rows; ++row, from += from_step, to += to_step) {
      std::int64_t k = 0;
      for (; k + line <= width; k += line) {
        __builtin_prefetch(from_step > to_step ? from + lead * from_step + k
                                               : to + lead * to_step + k);
        std::memcpy(static_cast<void*>(to + k), from + k, 64);
      }
      std::copy(from + k, from + width, to + k);
    }
  }

  int bytes_ = vector_bytes(), lanes_ = bytes_ / static_cast<int>(sizeof(Z));
  std::int64_t length_, width_;
  Butterflies<T> first_, second_;
  std::vector<Z> twiddles_;
};

/// The forward transform of rows of any length.
template <class T>
class Rows {
 public:
  using Z = std::complex<T>;

  explicit Rows(std::int64_t length)
      : length_(length),
        smooth_(is_smooth(length) ? length : next_fast_length(2 * length - 1), true) {
    const std::int64_t padded = smooth_.length();
    if (padded == length) return;
    const Roots roots(2 * length);
    std::vector<Z> filter(padded);
    for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length))
      filter[k] = filter[(padded - k) % padded] = std::conj(chirp_.emplace_back(roots[square]));
    struct alignas(64) Line {
      std::array<std::byte, 64> bytes;
    };
    std::vector<Line> buffer(buffer_bytes() / sizeof(Line));
    spectrum_.resize(padded);
    const T scale = 1 / static_cast<T>(padded);
    smooth_.rows(filter.data(), spectrum_.data(), 1, {}, {scale, scale},
                 {1, buffer[0].bytes.data(), 0});
  }

  std::size_t buffer_bytes() const { return smooth_.buffer_bytes(); }
  /// The elements of `spare` that each row needs.
  std::int64_t spare_length() const { return 2 * std::ssize(spectrum_); }

  void run(const Z* in, Z* out, std::int64_t count, Factors<T> before, Factors<T> after, Z* spare,
           const Team& team) const {
    if (chirp_.empty()) return smooth_.rows(in, out, count, before, after, team);
    const std::int64_t padded = smooth_.length();
    Z *const a = spare, *const b = spare + count * padded;
    for (std::int64_t row = 0; row < count; ++row) {
      multiply({in + row * length_, chirp_.data(), a + row * padded, length_, before, {}}, team);
      std::fill_n(a + row * padded + length_, padded - length_, Z{});
    }
    smooth_.rows(a, b, count, {}, {}, team);
    for (std::int64_t row = 0; row < count; ++row)
      multiply({b + row * padded, spectrum_.data(), b + row * padded, padded, {}, {1, -1}}, team);
    smooth_.rows(b, a, count, {}, {1, -1}, team);
    for (std::int64_t row = 0; row < count; ++row)
      multiply({a + row * padded, chirp_.data(), out + row * length_, length_, {}, after}, team);
  }

 private:
  void multiply(const Product<T>& all, const Team& team) const {
    team.split(all.count, [&](std::int64_t k, std::int64_t count) {
      fourier::run(Product<T>{all.in + k, all.table + k, all.out + k, count, all.before, all.after},
                   bytes_);
    });
  }

  int bytes_ = vector_bytes();
  std::int64_t length_;
  Smooth<T> smooth_;
  std::vector<Z> chirp_, spectrum_;
};

template <class T>
class Plan final : public FourierPlan {
 public:
  using Z = std::complex<T>;

  Plan(const FourierJob& job, int threads) : job_(job), length_(job.length / (is_real() ? 2 : 1)) {
    const auto n = static_cast<double>(job.length);
    scale_ =
        static_cast<T>(1 / std::array{1.0, std::sqrt(n), n}[static_cast<int>(job.task.divisor)]);
    if (job.inner > 1) {
      buffer_bytes_ = columns_.emplace(length_, false).buffer_bytes();
    } else {
      buffer_bytes_ = rows_.emplace(length_).buffer_bytes();
      spare_length_ = rows_->spare_length() + (is_real() ? length_ : 0);
    }
    workers_ = static_cast<int>(std::clamp<std::int64_t>(
        job.outer * job.inner * std::max(length_, spare_length_) / least_share, 1, threads));
    group_ = std::min(job.outer, length_ > cached / 8 ? 1 : cached / 8 / length_ * 8);
    shares_lines_ =
        job.inner > 1 || (length_ >= least_share && job.outer < std::int64_t{4} * workers_);
    if (!is_real()) return;
    const Roots roots(job.length);
    const double sign = job.task.kind == Kind::from_real ? -1 : 1;
    blend_.reserve(length_);
    for (std::int64_t k = 0; k < length_; ++k)
      blend_.emplace_back((1 + roots[k].imag()) / 2, sign * roots[k].real() / 2);
  }

  std::size_t scratch_bytes() const override {
    return workers_ * buffer_bytes_ + (shares_lines_ ? 1 : workers_) * spare_bytes() + 64;
  }

  void run(const std::byte* source, std::byte* destination,
           std::byte* scratch) const noexcept override {
    const auto* in = reinterpret_cast<const Z*>(source);
    auto* out = reinterpret_cast<Z*>(destination);
    scratch += -reinterpret_cast<std::uintptr_t>(scratch) % 64;
    const std::size_t bytes = job_.outer * length_ * job_.inner * sizeof(Z);
    const Team all{workers_,
                   scratch,
                   buffer_bytes_ + (shares_lines_ ? 0 : spare_bytes()),
                   {{{source, bytes}, {destination, bytes}}}};
    if (columns_) return columns_->columns(in, out, job_.outer, job_.inner, before(), after(), all);
    if (shares_lines_) {
      for (std::int64_t row = 0; row < job_.outer; ++row)
        transform(in, out, row, scratch + workers_ * buffer_bytes_, all);
    } else {
      all.share((job_.outer + group_ - 1) / group_, [&](std::int64_t k, std::byte* buffer) {
        transform(in, out, k * group_, buffer + buffer_bytes_, {1, buffer, 0, all.arrays});
      });
    }
  }

 private:
  bool is_real() const { return job_.task.kind >= Kind::from_real; }
  std::size_t spare_bytes() const { return aligned(group_ * spare_length_ * sizeof(Z)); }
  Factors<T> before() const { return {1, job_.task.kind == Kind::backward ? T{-1} : T{1}}; }
  Factors<T> after() const { return {scale_, scale_ * before().imaginary}; }

  /// Does the group of rows that starts at `first`.
  void transform(const Z* in, Z* out, std::int64_t first, std::byte* spare,
                 const Team& team) const {
    const std::int64_t h = length_, count = std::min(group_, job_.outer - first);
    Z* const pairs = reinterpret_cast<Z*>(spare);
    if (!is_real())
      return rows_->run(in + first * h, out + first * h, count, before(), after(), pairs, team);
    if (job_.task.kind == Kind::from_real) {
      rows_->run(in + first * h, pairs, count, {}, {}, pairs + count * h, team);
      for (std::int64_t row = 0; row < count; ++row) {
        const Z z = pairs[row * h];
        Z* const terms = out + (first + row) * (h + 1);
        blend(pairs + row * h, terms, {scale_, scale_}, team);
        terms[0] = (z.real() + z.imag()) * scale_, terms[h] = (z.real() - z.imag()) * scale_;
      }
      return;
    }
    for (std::int64_t row = 0; row < count; ++row) {
      const Z* const terms = in + (first + row) * (h + 1);
      blend(terms, pairs + row * h, {2, -2}, team);
      pairs[row * h] = {terms[0].real() + terms[h].real(), terms[h].real() - terms[0].real()};
    }
    rows_->run(pairs, out + first * h, count, {}, {scale_, -scale_}, pairs + count * h, team);
  }

  /// All but the first term.
  void blend(const Z* in, Z* out, Factors<T> factors, const Team& team) const {
    team.split(length_ - 1, [&](std::int64_t k, std::int64_t count) {
      fourier::run(
          Blend<T>{in + 1 + k, in + length_ - 1 - k, &blend_[1 + k], out + 1 + k, count, factors},
          bytes_);
    });
  }

  FourierJob job_;
  std::int64_t length_, spare_length_ = 0, group_;
  T scale_;
  int bytes_ = vector_bytes(), workers_;
  bool shares_lines_;  ///< whether threads work on the same line, and not each on its own
  std::size_t buffer_bytes_;
  std::optional<Smooth<T>> columns_;
  std::optional<Rows<T>> rows_;
  std::vector<Z> blend_;
};

}  // namespace

bool is_smooth(std::int64_t length) {
  for (int factor = 2; factor <= greatest_radix && length > 1; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

std::shared_ptr<const FourierPlan> FourierPlan::make(const FourierJob& job, int threads) {
  if (job.dtype == float32) return std::make_shared<Plan<float>>(job, threads);
  return std::make_shared<Plan<double>>(job, threads);
}

}  // namespace weft::runtime
