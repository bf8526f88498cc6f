// CUDA C as it is being written.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <weft/dtype.hpp>

namespace weft::codegen::cuda {

/// Every launch has blocks of this size, and the device library counts on it.
inline constexpr int block_threads = 256, warp_threads = 32;
inline constexpr int block_warps = block_threads / warp_threads;

/// The type of a value in a register. A 16-bit float is held as its bits.
std::string_view type_of(DType dtype);
/// The type of an element in memory, where a bool is a byte.
std::string_view stored_type_of(DType dtype);
/// An expression for the value that has these bits.
std::string literal(DType dtype, std::uint64_t bits);

class Source {
 public:
  using Body = std::function<void()>;

  template <class... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    add_line(fmt::format(format, std::forward<Parts>(parts)...));
  }

  /// Declares a constant, and gives its name: `stem`, with a suffix if the entry has used that.
  template <class... Parts>
  std::string let(std::string_view type, std::string_view stem, fmt::format_string<Parts...> format,
                  Parts&&... parts) {
    std::string name = fresh(stem);
    line("const {} {} = {};", type, name, fmt::format(format, std::forward<Parts>(parts)...));
    return name;
  }

  std::string variable(std::string_view type, std::string_view stem, std::string_view initial);
  std::string fresh(std::string_view stem);

  /// `head { body }`
  void block(std::string_view head, const Body& body);
  /// Just the body, if the condition is empty.
  void when(std::string_view condition, const Body& body);
  /// Counts an i32 from 0 to `count`, in a loop that is unrolled `unroll` times.
  void repeat(std::string_view count, int unroll,
              const std::function<void(const std::string& counter)>& body);
  /// A `__global__` function, whose argument is called `a`.
  void entry(std::string_view name, const Body& body);

  /// Whether the entries take the address of their argument, since it is too large to be passed.
  bool takes_address = false;

  /// The text, after the parts of the device library that it uses.
  std::string finish() const;

 private:
  void add_line(std::string_view text);

  std::string text_;
  std::size_t depth_ = 0;
  std::map<std::string, int, std::less<>> uses_;
};

}  // namespace weft::codegen::cuda
