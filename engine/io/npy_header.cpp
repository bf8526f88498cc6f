#include "engine/io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "engine/io/npy_dtype.hpp"

namespace weft::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_offset = magic.size() + 2;  // after the version's two numbers
constexpr std::size_t longest_header = 1 << 20;

/// Version 1 gives the dict's length in two bytes, and later ones in four.
std::size_t dict_offset(int major_version) { return length_offset + (major_version == 1 ? 2 : 4); }

/// Enough of the file's text for a message, and safe to print.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 60));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

/// Reads the little of Python's syntax that a header uses.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  void expect_end() {
    skip_space();
    if (!rest_.empty()) fail("nothing more");
  }

  /// Calls `item` for each of a list that may end in a comma.
  template <class Item>
  void list(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    for (const char* prefix : {"u", "U", "r", "R"}) accept(prefix);
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != quote) length += rest_[length] == '\\' ? 2 : 1;
    if (quote == '\0' || length >= rest_.size()) fail("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  std::int64_t extent() {
    accept("+");
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{} || value < 0) fail("an extent from 0 to 2^48");
    rest_ = {end, rest_.end()};
    accept("L");  // Python 2's
    return value;
  }

  /// The text of a string, or of a list or tuple with all that is nested in it.
  std::string_view value() {
    skip_space();
    const char* start = rest_.data();
    int depth = 0;
    do {
      if (accept("[") || accept("(")) {
        ++depth;
      } else if (depth > 0 && (accept("]") || accept(")"))) {
        --depth;
      } else if (depth == 0 || rest_.empty() || rest_[0] == '\'' || rest_[0] == '"') {
        string();
      } else {
        rest_.remove_prefix(1);
      }
    } while (depth > 0);
    return {start, rest_.data()};
  }

 private:
  /// And comments.
  void skip_space() {
    const auto skip_to = [&](std::size_t at) { rest_.remove_prefix(std::min(at, rest_.size())); };
    while (true) {
      skip_to(rest_.find_first_not_of(" \t\f\r\n"));
      if (!rest_.starts_with('#')) return;
      skip_to(rest_.find('\n'));
    }
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw IOError(fmt::format("malformed header: expected {} at \"{}\"", expected, excerpt(rest_)));
  }

  std::string_view rest_;
};

/// `text` is a string, a list of fields, or a tuple of a string and the shape of each element.
void read_dtype(std::string_view text, NpyHeader& header) {
  Scanner scanner(text);
  const bool is_tuple = scanner.accept("(");
  if (scanner.accept("[") || scanner.accept("(")) {
    throw Unsupported(fmt::format("unsupported dtype: structured, {}", excerpt(text)));
  }
  std::optional<NpyDType> type = parse_descr(scanner.string());
  if (is_tuple && scanner.accept(",")) {
    scanner.accept("(");
    while (scanner.accept("1") && scanner.accept(",")) {
    }
  }
  if (!type || (is_tuple && !scanner.accept(")"))) {
    throw Unsupported(fmt::format("unsupported dtype {}", excerpt(text)));
  }
  header.dtype = type->dtype;
  header.big_endian = type->big_endian;
}

Shape read_shape(Scanner& scanner) {
  Shape shape;
  std::int64_t elements = 1;  // leaving out zeros, so that no part of the shape can overflow
  scanner.list("(", ")", [&] {
    if (shape.size() == detail::max_rank) throw Unsupported("its shape has more than 32 axes");
    shape.push_back(scanner.extent());
    const std::int64_t factor = std::max<std::int64_t>(shape[-1], 1);
    if (factor > detail::max_elements / elements) throw IOError("its shape is past 2^48 elements");
    elements *= factor;
  });
  return shape;
}

NpyHeader read_dict(std::string_view text) {
  Scanner scanner(text);
  NpyHeader header;
  std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
  scanner.list("{", "}", [&] {
    const std::string_view key = scanner.string();
    if (missing.erase(key) == 0) {
      throw IOError(fmt::format("malformed header: unexpected key '{}'", excerpt(key)));
    }
    scanner.expect(":");
    if (key == "descr") read_dtype(scanner.value(), header);
    if (key == "fortran_order") header.fortran_order = scanner.boolean();
    if (key == "shape") header.shape = read_shape(scanner);
  });
  scanner.expect_end();
  if (!missing.empty()) throw IOError(fmt::format("malformed header: no '{}'", *missing.begin()));
  return header;
}

}  // namespace

std::uint64_t NpyHeader::data_bytes() const {
  std::uint64_t bytes = itemsize(dtype);
  for (const std::int64_t extent : shape) bytes *= extent;
  return bytes;
}

std::size_t npy_header_bytes(std::string_view prefix) {
  if (prefix.starts_with("PK"))
    throw Unsupported("not an .npy file but a zip archive: use load_npz");
  if (!magic.starts_with(prefix.substr(0, magic.size())))
    throw Unsupported("not a NumPy .npy file");
  if (prefix.size() < npy_prefix_bytes) throw IOError("cut short inside its header");

  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(prefix[at]); };
  const int major = byte(magic.size()), minor = byte(magic.size() + 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw IOError(fmt::format("unsupported .npy format version {}.{}", major, minor));
  }
  std::size_t length = 0;
  for (std::size_t at = dict_offset(major); at-- > length_offset;) length = length << 8 | byte(at);
  const std::size_t bytes = dict_offset(major) + length;
  if (bytes < npy_prefix_bytes || bytes > longest_header) {
    throw IOError(fmt::format("malformed header: it claims a length of {} bytes", length));
  }
  return bytes;
}

NpyHeader parse_npy_header(std::string_view bytes) {
  const std::size_t end = npy_header_bytes(bytes);
  if (bytes.size() < end) throw IOError("cut short inside its header");
  return read_dict(bytes.substr(0, end).substr(dict_offset(bytes[magic.size()])));
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
                                 format_descr(dtype), detail::to_string(shape));
  // The elements start at a multiple of 64 bytes, for those who map the file.
  dict.append(63 - (dict_offset(1) + dict.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(dict.size() & 0xff),
                                       static_cast<char>(dict.size() >> 8)};
  return std::string(magic) + version_and_length + dict;
}

}  // namespace weft::io
