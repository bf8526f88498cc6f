#include "engine/io/npy_dtype.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace weft::io {
namespace {

/// Beside these, a dtype goes by its own name and by its kind and size: `float32` and `f4`.
struct Spellings {
  DType dtype;
  std::string_view letters;
  std::array<std::string_view, 6> aliases;  ///< of NumPy 1 and 2
};

constexpr std::array<Spellings, 14> spellings{{
    {bool_, "?", {"bool_", "bool8"}},
    {int8, "b", {"byte"}},
    {int16, "h", {"short"}},
    {int32, "i", {"intc"}},
    {int64, "lqnp", {"int", "int_", "int0", "intp", "long", "longlong"}},
    {uint8, "B", {"ubyte"}},
    {uint16, "H", {"ushort"}},
    {uint32, "I", {"uintc"}},
    {uint64, "LQNP", {"uint", "uint0", "uintp", "ulong", "ulonglong"}},
    {float16, "e", {"half"}},
    {float32, "f", {"single"}},
    {float64, "d", {"float", "float_", "double"}},
    {complex64, "F", {"csingle", "singlecomplex"}},
    {complex128, "D", {"complex", "complex_", "cdouble", "cfloat"}},
}};

char kind_of(DType dtype) {
  using namespace detail;
  if (is_complex(dtype)) return 'c';
  return is_float(dtype) ? 'f' : is_signed(dtype) ? 'i' : is_unsigned(dtype) ? 'u' : 'b';
}

bool is_name(std::string_view text, const Spellings& type) {
  return text == detail::name_of(type.dtype) || std::ranges::count(type.aliases, text) > 0;
}

bool is_code(std::string_view text, const Spellings& type) {
  if (text.size() == 1) return type.letters.find(text) != std::string_view::npos;
  // NumPy reads the size with strtol.
  const std::size_t size = std::min(text.find_first_not_of(" +0", 1), text.size());
  return text[0] == kind_of(type.dtype) &&
         text.substr(size) == std::to_string(itemsize(type.dtype));
}

/// Takes the first of `prefixes` that `text` starts with off it, and gives it.
std::string_view take(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return prefix;
  }
  return {};
}

}  // namespace

std::optional<NpyDType> parse_descr(std::string_view descr) {
  // A list of one field with one element, such as `1f8` or `f8,`, stands for that element.
  if (descr.ends_with(',')) descr.remove_suffix(1);
  std::string_view order = take(descr, {"<", ">", "=", "|"});
  take(descr, {"1", "()", "(1,)"});
  if (order.empty()) order = take(descr, {"<", ">", "=", "|"});
  if (descr.empty()) return {};
  for (const Spellings& type : spellings) {
    if (is_code(descr, type) || (order.empty() && is_name(descr, type))) {
      return NpyDType{type.dtype, order == ">"};
    }
  }
  return {};
}

std::string format_descr(DType dtype) {
  return fmt::format("{}{}{}", itemsize(dtype) == 1 ? '|' : '<', kind_of(dtype), itemsize(dtype));
}

}  // namespace weft::io
