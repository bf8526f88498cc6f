// Arrays as NumPy's `str` writes them, with its default options.
#include <algorithm>
#include <bit>
#include <cstring>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include <weft/print.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/io/float_text.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {
namespace {

constexpr std::int64_t most_shown_in_full = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

/// The part of an axis that is printed: all of it, or both ends with a gap between.
struct ShownAxis {
  std::int64_t extent;
  bool has_gap;

  std::int64_t count() const { return has_gap ? 2 * edge_items : extent; }
  std::int64_t position(std::int64_t i) const { return i < edge_items ? i : extent - count() + i; }
};

/// The bits of the elements that are printed, in order.
std::vector<std::uint64_t> shown_elements(const std::byte* data, DType dtype,
                                          std::span<const ShownAxis> axes) {
  std::vector<std::int64_t> offsets{0};
  for (const ShownAxis& axis : axes) {
    std::vector<std::int64_t> inner;
    for (const std::int64_t outer : offsets) {
      for (std::int64_t i = 0; i < axis.count(); ++i) {
        inner.push_back(outer * axis.extent + axis.position(i));
      }
    }
    offsets = std::move(inner);
  }
  std::vector<std::uint64_t> elements(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    std::memcpy(&elements[i], data + offsets[i] * itemsize(dtype), itemsize(dtype));
  }
  return elements;
}

/// NumPy has no bfloat16, which is printed as the float32 of the same value.
double float_value(std::uint64_t bits, DType dtype) {
  if (dtype == float64) return std::bit_cast<double>(bits);
  if (dtype == float16) return io::float16_value(bits);
  return std::bit_cast<float>(static_cast<std::uint32_t>(dtype == bfloat16 ? bits << 16 : bits));
}

std::string scalar_text(std::uint64_t bits, DType dtype) {
  if (dtype == bool_) return bits ? "True" : "False";
  if (detail::is_float(dtype)) return io::float_text(float_value(bits, dtype), dtype);
  if (detail::is_unsigned(dtype)) return std::to_string(bits);
  const int unused = 64 - 8 * itemsize(dtype);
  return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

/// The elements' texts, all of one width.
std::vector<std::string> words_for(std::span<const std::uint64_t> elements, DType dtype) {
  std::vector<std::string> words;
  if (detail::is_float(dtype)) {
    std::vector<double> values;
    for (const std::uint64_t bits : elements) values.push_back(float_value(bits, dtype));
    words = io::float_texts(values, dtype);
  } else {
    for (const std::uint64_t bits : elements) words.push_back(scalar_text(bits, dtype));
  }
  std::size_t width = dtype == bool_ ? std::strlen("False") : 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

/// Sets words in nested brackets.
class Page {
 public:
  Page(std::span<const ShownAxis> axes, std::span<const std::string> words)
      : axes_(axes), next_word_(words.begin()) {
    write_axis(0);
  }

  const std::string& text() const { return text_; }

 private:
  void write_axis(std::size_t depth) {
    text_ += '[';
    depth + 1 == axes_.size() ? write_row() : write_blocks(depth);
    text_ += ']';
  }

  void write_blocks(std::size_t depth) {
    const std::size_t newlines = axes_.size() - depth - 1;
    for (std::int64_t i = 0; i < axes_[depth].count(); ++i) {
      if (i > 0) break_line(newlines, depth + 1);
      if (axes_[depth].has_gap && i == edge_items) {
        text_ += "...";
        break_line(newlines, depth + 1);
      }
      write_axis(depth + 1);
    }
  }

  void write_row() {
    text_ += *next_word_++;
    for (std::int64_t i = 1; i < axes_.back().count(); ++i) {
      if (axes_.back().has_gap && i == edge_items) continue_row("...");
      continue_row(*next_word_++);
    }
  }

  /// Every line leaves room for all the closing brackets, whether or not it gets them.
  void continue_row(std::string_view word) {
    if (text_.size() - line_start_ + 1 + word.size() + axes_.size() > line_width) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      break_line(1, axes_.size());
    } else {
      text_ += ' ';
    }
    text_ += word;
  }

  void break_line(std::size_t newlines, std::size_t indent) {
    line_start_ = text_.append(newlines, '\n').size();
    text_.append(indent, ' ');
  }

  std::span<const ShownAxis> axes_;
  std::span<const std::string>::iterator next_word_;
  std::string text_;
  std::size_t line_start_ = 0;
};

std::string array_text(const Array& x) {
  const auto buffer = engine::elements(x);
  if (x.size() == 0) return "[]";

  std::vector<ShownAxis> axes;
  for (const std::int64_t extent : x.shape()) {
    axes.push_back({extent, x.size() > most_shown_in_full && extent > 2 * edge_items});
  }
  const std::vector<std::uint64_t> elements = shown_elements(buffer->data(), x.dtype(), axes);
  const runtime::FloatMode mode;
  if (axes.empty()) return scalar_text(elements[0], x.dtype());
  return Page(axes, words_for(elements, x.dtype())).text();
}

}  // namespace

std::string detail::to_string(const Array& x) {
  // A summary may be vast too, since short axes are shown whole.
  return allocating("print", [&] { return array_text(x); });
}

std::ostream& operator<<(std::ostream& stream, const Array& x) {
  return stream << detail::to_string(x);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << detail::to_string(shape);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << detail::name_of(dtype);
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << detail::to_string(device);
}

}  // namespace weft
