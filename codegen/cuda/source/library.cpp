#include "codegen/cuda/source/library.hpp"

#include <algorithm>
#include <unordered_set>
#include <vector>

namespace weft::codegen::cuda {
namespace {

constexpr std::string_view preamble = R"(using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
#define DEVICE __device__ __forceinline__
#ifndef LEAST_BLOCKS
#define LEAST_BLOCKS 0  // on a multiprocessor: as many as ptxas thinks best
#endif

)";

struct Part {
  std::string_view name, text;
};

std::vector<Part> split_library() {
  std::vector<Part> parts;
  for (const std::string_view section :
       {arithmetic_library, team_library, memory_library, scan_library, sort_library}) {
    for (std::size_t start = section.find('@'); start != std::string_view::npos;) {
      const std::size_t body = section.find('\n', start) + 1, end = section.find('@', body);
      parts.push_back(
          {section.substr(start + 1, body - start - 2), section.substr(body, end - body)});
      start = end;
    }
  }
  return parts;
}

bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Leaves out comments.
void collect_names(std::string_view text, std::unordered_set<std::string_view>& names) {
  while (!text.empty()) {
    std::size_t length = std::ranges::find_if_not(text, is_in_name) - text.begin();
    if (length > 0) names.insert(text.substr(0, length));
    if (text.starts_with("//")) length = std::min(text.find('\n'), text.size());
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

}  // namespace

std::string with_library(std::string_view text) {
  // Never destroyed: a host may still evaluate arrays while it exits.
  static const std::vector<Part>& parts = *new std::vector(split_library());
  std::unordered_set<std::string_view> names;
  collect_names(text, names);
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (names.contains(part->name)) collect_names(part->text, names);
  }
  std::string result(preamble);
  for (const Part& part : parts) {
    if (names.contains(part.name)) result += part.text;
  }
  return result.append(text);
}

}  // namespace weft::codegen::cuda
