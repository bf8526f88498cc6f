#include "codegen/cuda/source/source.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "codegen/cuda/source/library.hpp"

namespace weft::codegen::cuda {

std::string_view type_of(DType dtype) {
  constexpr std::array names{"bool", "i8",  "i16", "i32", "i64",   "u8",    "u16",
                             "u32",  "u64", "u16", "u16", "float", "double"};
  return names[static_cast<std::size_t>(dtype)];
}

std::string_view stored_type_of(DType dtype) { return dtype == bool_ ? "u8" : type_of(dtype); }

std::string literal(DType dtype, std::uint64_t bits) {
  if (dtype == bool_) return bits != 0 ? "true" : "false";
  if (dtype != float32 && dtype != float64) return fmt::format("{}({:#x})", type_of(dtype), bits);
  const double number = dtype == float32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                         : std::bit_cast<double>(bits);
  if (!std::isfinite(number)) return fmt::format("from_bits<{}>({:#x})", type_of(dtype), bits);
  return fmt::format("({:a}{})", number, dtype == float32 ? "f" : "");
}

std::string Source::variable(std::string_view type, std::string_view stem,
                             std::string_view initial) {
  std::string name = fresh(stem);
  line("{} {} = {};", type, name, initial);
  return name;
}

std::string Source::fresh(std::string_view stem) {
  const int earlier = uses_[std::string(stem)]++;
  return earlier == 0 ? std::string(stem) : fmt::format("{}_{}", stem, earlier);
}

void Source::block(std::string_view head, const Body& body) {
  line("{} {{", head);
  ++depth_;
  body();
  --depth_;
  line("}}");
}

void Source::when(std::string_view condition, const Body& body) {
  if (condition.empty()) return body();
  block(fmt::format("if ({})", condition), body);
}

void Source::repeat(std::string_view count, int unroll,
                    const std::function<void(const std::string&)>& body) {
  const std::string counter = fresh("k");
  line("#pragma unroll {}", unroll);
  block(fmt::format("for (i32 {0} = 0; {0} < {1}; ++{0})", counter, count), [&] { body(counter); });
}

void Source::entry(std::string_view name, const Body& body) {
  line("");
  uses_.clear();
  block(
      fmt::format("extern \"C\" __global__ void __launch_bounds__({}, LEAST_BLOCKS) {}({})",
                  block_threads, name,
                  takes_address ? "const Arguments* given" : "const __grid_constant__ Arguments a"),
      [&] {
        if (takes_address) line("const Arguments& a = *given;");
        body();
      });
}

std::string Source::finish() const { return with_library(text_); }

void Source::add_line(std::string_view text) {
  text_.append(2 * depth_, ' ').append(text).push_back('\n');
}

}  // namespace weft::codegen::cuda
