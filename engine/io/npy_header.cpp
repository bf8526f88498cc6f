#include "engine/io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/format.h>
#include <weft/error.hpp>

namespace weft::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_offset = magic.size() + 2;  // after the version's two numbers
constexpr std::size_t longest_header = 1 << 20;

/// Version 1 gives the dict's length in two bytes, and later ones in four.
std::size_t dict_offset(int major_version) { return length_offset + (major_version == 1 ? 2 : 4); }

/// As in `f4`.
std::string type_code(DType dtype) {
  using namespace detail;
  const char kind = is_float(dtype) ? 'f' : is_signed(dtype) ? 'i' : is_unsigned(dtype) ? 'u' : 'b';
  return fmt::format("{}{}", kind, itemsize(dtype));
}

/// Enough of the file's text for a message, and safe to print.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 24));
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
    accept("u");  // Python 2's
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) fail("a string");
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
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{} || value < 0) fail("an extent from 0 to 2^48");
    rest_ = {end, rest_.end()};
    accept("L");  // Python 2's
    return value;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw IOError(fmt::format("malformed header: expected {} at \"{}\"", expected, excerpt(rest_)));
  }

  std::string_view rest_;
};

void read_dtype(Scanner& scanner, NpyHeader& header) {
  if (scanner.accept("[") || scanner.accept("(")) throw IOError("unsupported dtype: structured");
  const std::string_view descr = scanner.string();
  header.big_endian = descr.starts_with('>');
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (int index = 0; index <= static_cast<int>(float64); ++index) {
    header.dtype = static_cast<DType>(index);
    if (header.dtype != bfloat16 && code == type_code(header.dtype)) return;
  }
  throw IOError(fmt::format("unsupported dtype '{}'", excerpt(descr)));
}

Shape read_shape(Scanner& scanner) {
  Shape shape;
  std::int64_t elements = 1;  // leaving out zeros, so that no part of the shape can overflow
  scanner.list("(", ")", [&] {
    if (shape.size() == detail::max_rank) throw IOError("its shape has more than 32 axes");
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
    if (key == "descr") read_dtype(scanner, header);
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
  if (prefix.starts_with("PK")) throw IOError("not an .npy file but a zip archive: use load_npz");
  if (!magic.starts_with(prefix.substr(0, magic.size()))) throw IOError("not a NumPy .npy file");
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
  std::string dict =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                  itemsize(dtype) == 1 ? '|' : '<', type_code(dtype), detail::to_string(shape));
  // The elements start at a multiple of 64 bytes, for those who map the file.
  dict.append(63 - (dict_offset(1) + dict.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(dict.size() & 0xff),
                                       static_cast<char>(dict.size() >> 8)};
  return std::string(magic) + version_and_length + dict;
}

}  // namespace weft::io
