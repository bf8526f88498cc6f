#include "codegen/cuda/loops/sort.hpp"

#include <bit>

namespace weft::codegen::cuda {
namespace {

using fmt::format;

/// As `sort_rows` and `Radix` in the device library have them.
constexpr std::int64_t block_cells = 2048, radix_tile = 4096, tiles_counted = 8, digits = 256;

/// An expression for the rank of the bits `x`. Zeros tie, and so do NaNs, which come last.
std::string rank_of(DType dtype) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(dtype) - 1);
  if (dtype == bool_) return "x != 0";
  if (!ir::is_float(dtype)) return ir::is_signed(dtype) ? format("x ^ {:#x}u", sign) : "x";
  return format("(x & {0:#x}u) > {1:#x}u ? ~Word(0) : x < {2:#x}u ? x + {2:#x}u : Word(0 - x)",
                sign - 1, ir::identity_bits(ir::Combine::min, dtype), sign);
}

RadixSort radix_sort_of(const Sort& sort) {
  return {sort.dtype, sort.positions, "a.buffer0", "a.buffer1"};
}

}  // namespace

std::string RadixSort::word() const { return format("u{}", 8 * itemsize(key)); }

std::string RadixSort::unsorted(std::string_view passes) const {
  return format("({} % 2 == 0 ? {} : {})", passes, region(keys, word()),
                region(other_keys, word()));
}

// Parameters: the number of rows, their length, the number of passes, and this one's.
void RadixSort::write(Source& source) const {
  source.line("");
  source.line("struct Key {{");
  source.line("  using Word = {};", word());
  source.line("  static DEVICE Word rank(Word x) {{ return {}; }}", rank_of(key));
  source.line("}};");
  const auto open = [&] {
    source.line("const Radix<Key> sort{{{}, a.launch[0], a.launch[1], i32(a.launch[2])}};",
                region(state, "u64"));
    source.line("const {0}* const input = (const {0}*){1};", word(),
                input.empty() ? unsorted("sort.passes") : input);
  };
  source.entry("radix_count", [&] {
    open();
    source.line("count_digits(sort, input);");
  });
  source.entry("radix_pass", [&] {
    open();
    source.line("const i32 pass = a.launch[3], later = sort.passes - 1 - pass;");
    const auto pair = [&](std::string_view name, std::string_view type, Region first,
                          bool is_output) {
      const std::string result = is_output ? format("({}*){}", type, output) : region(first, type);
      source.line(
          "{0}* const {1} = later % 2 == 0 ? {3} : {2}, * const new_{1} = later % 2 == 0 ? {2} : "
          "{3};",
          type, name, result, region(first + 1, type));
    };
    pair("keys", word(), keys, !output.empty() && !has_items);
    pair("items", "i64", items, !output.empty() && has_items);
    source.line("sort_by_digit<{}>(sort, pass, pass == 0 ? input : keys, {}new_keys,", has_items,
                !output.empty() && has_items ? "later == 0 ? nullptr : " : "");
    source.line("    pass == 0 ? nullptr : items, new_items);");
  });
}

void RadixSort::launch(Launches& launches, std::int64_t rows, std::int64_t length,
                       int passes) const {
  const std::int64_t tiles = ir::divide_up(length, radix_tile), count = rows * length;
  launches.reserve_zeroed(state, 8 * (8 + rows * (passes + tiles) * digits));
  if (output.empty() || has_items) launches.reserve(keys, count * itemsize(key));
  launches.reserve(other_keys, count * itemsize(key));
  if (output.empty() && has_items) launches.reserve(items, count * 8);
  if (has_items) launches.reserve(other_items, count * 8);
  launches.add("radix_count", rows * ir::divide_up(tiles, tiles_counted) * block_threads,
               {rows, length, passes});
  for (int pass = 0; pass < passes; ++pass) {
    launches.add("radix_pass", rows * tiles * block_threads, {rows, length, passes, pass});
  }
}

void write_sort(const Sort& sort, Source& source) {
  const RadixSort radix = radix_sort_of(sort);
  radix.write(source);
  // Parameters: the number of rows, their length, and the logarithm of the cells for each.
  source.entry("short_rows", [&] {
    source.line("sort_rows<Key, {}>((const {}*)a.buffer0, ({}*)a.buffer1,", sort.positions,
                radix.word(), sort.positions ? "i64" : radix.word());
    source.line("    a.launch[0], a.launch[1], a.launch[2]);");
  });
}

void launch_sort(const Sort& sort, Launches& launches) {
  if (sort.length > block_cells) {
    return radix_sort_of(sort).launch(launches, sort.rows, sort.length, itemsize(sort.dtype));
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sort.length - 1)));
  launches.add("short_rows", ir::divide_up(sort.rows, block_cells >> bits) * block_threads,
               {sort.rows, sort.length, bits});
}

}  // namespace weft::codegen::cuda
