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

/// The bits of the elements that are printed, in order: of both parts, if they are complex.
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
  const int size = itemsize(detail::real_dtype(dtype));
  std::vector<std::uint64_t> elements;
  for (const std::int64_t offset : offsets) {
    for (int part = 0; part < itemsize(dtype); part += size)
      std::memcpy(&elements.emplace_back(), data + offset * itemsize(dtype) + part, size);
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

std::string complex_text(std::span<const std::uint64_t> parts, DType dtype) {
  const auto text = [&](std::uint64_t bits) {
    const std::string number = scalar_text(bits, dtype);
    return number.ends_with(".0") ? number.substr(0, number.size() - 2) : number;
  };
  const std::string imaginary = text(parts[1]);
  if (parts[0] == 0) return imaginary + "j";
  return fmt::format("({}{}{}j)", text(parts[0]), imaginary[0] == '-' ? "" : "+", imaginary);
}

/// Each part is a column of its own. The imaginary one always has a sign.
std::vector<std::string> complex_words(std::span<const std::uint64_t> parts, DType dtype) {
  std::vector<std::uint64_t> reals;
  std::vector<double> imaginaries;
  for (std::size_t k = 0; k < parts.size(); k += 2)
    reals.push_back(parts[k]), imaginaries.push_back(float_value(parts[k + 1], dtype));
  std::vector<std::string> words = words_for(reals, dtype),
                           seconds = io::float_texts(imaginaries, dtype);
  std::size_t width = 0;
  for (std::string& text : seconds) {
    if (text[0] != '-') text.insert(0, "+");
    width = std::max(width, text.insert(text.find_last_not_of(' ') + 1, "j").size());
  }
  for (std::size_t k = 0; k < words.size(); ++k)
    words[k] += fmt::format("{:>{}}", seconds[k], width);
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
  if (const DType part = detail::real_dtype(x.dtype()); part != x.dtype())
    return axes.empty() ? complex_text(elements, part)
                        : Page(axes, complex_words(elements, part)).text();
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
