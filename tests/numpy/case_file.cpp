#include "tests/numpy/case_file.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/data_file.hpp"
#include "tests/engine/dtypes.hpp"

namespace weft::test {
namespace {

struct CaseFile {
  std::map<std::string, std::string> samples;
  std::map<std::string, std::vector<Case>> cases;
};

std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

CaseFile read_case_file() {
  const std::string path = data_file("numpy/cases.txt");
  std::ifstream stream(path);
  if (!stream) throw std::runtime_error("cannot open " + path);
  CaseFile file;
  int line = 0;
  for (std::string text; std::getline(stream, text);) {
    ++line;
    if (text.starts_with('#')) continue;
    const std::vector<std::string> words = split_at(text, ' ');
    if (words.at(0) == "let") {
      file.samples[words.at(1)] = words.at(2);
      continue;
    }
    const auto arrow = std::ranges::find(words, "->");
    if (arrow == words.end()) throw std::runtime_error(fmt::format("{}:{}: no arrow", path, line));
    file.cases[words[0]].push_back({line, text.substr(0, text.find(" ->")),
                                    Arguments({words.begin() + 1, arrow}),
                                    std::vector(arrow + 1, words.end())});
  }
  return file;
}

const CaseFile& case_file() {
  static const CaseFile file = read_case_file();
  return file;
}

DType dtype_named(const std::string& name) {
  for (const DType dtype : all_dtypes) {
    if (fmt::format("{}", dtype) == name) return dtype;
  }
  throw std::invalid_argument("no dtype is named " + name);
}

Slice parse_slice(const std::string& word) {
  const std::vector<std::string> parts = split_at(word + ':', ':');
  const auto bound = [&](std::size_t k) {
    return parts.at(k).empty() ? std::nullopt : std::optional(std::stoll(parts[k]));
  };
  return slice(bound(0), bound(1), bound(2).value_or(1));
}

}  // namespace

std::vector<std::string> items_between(const std::string& word, char open, char close) {
  const std::size_t first = word.find(open) + 1;
  return split_at(word.substr(first, word.find(close) - first), ',');
}

Literal::Literal(const std::string& word) : dtype(dtype_named(word.substr(0, word.find('[')))) {
  for (const std::string& extent : items_between(word, '[', ']')) {
    shape.push_back(std::stoll(extent));
  }
  for (std::string& item : items_between(word, '{', '}')) {
    if (is_floating(dtype)) item.resize(2 * itemsize(dtype), '0');
    bits.push_back(std::stoull(item, nullptr, is_floating(dtype) ? 16 : 10));
  }
}

Array Literal::to_array() const {
  const std::size_t width = itemsize(dtype);
  std::vector<std::uint64_t> memory(bits.size() + 1);
  for (std::size_t i = 0; i < bits.size(); ++i) {
    std::memcpy(reinterpret_cast<char*>(memory.data()) + i * width, &bits[i], width);
  }
  return borrow(static_cast<const void*>(memory.data()), shape, dtype).copy().to(default_device());
}

bool Arguments::is_integer(std::size_t k) const {
  return word(k).find_first_not_of("-0123456789") == std::string::npos;
}

bool Arguments::is_array(std::size_t k) const {
  return word(k).ends_with('}') || case_file().samples.contains(word(k));
}

std::optional<std::int64_t> Arguments::optional_integer(std::size_t k) const {
  return has(k) ? std::optional(integer(k)) : std::nullopt;
}

std::vector<std::int64_t> Arguments::integers(std::size_t k) const {
  std::vector<std::int64_t> values;
  for (const std::string& item : items_between(word(k), '[', ']')) {
    values.push_back(std::stoll(item));
  }
  return values;
}

DType Arguments::dtype(std::size_t k) const { return dtype_named(word(k)); }

std::optional<DType> Arguments::optional_dtype(std::size_t k) const {
  return has(k) ? std::optional(dtype(k)) : std::nullopt;
}

Array Arguments::array(std::size_t k) const {
  return Literal(word(k).ends_with('}') ? word(k) : case_file().samples.at(word(k))).to_array();
}

Operand Arguments::operand(std::size_t k) const {
  if (is_array(k)) return array(k);
  if (word(k) == "true" || word(k) == "false") return word(k) == "true";
  if (!is_integer(k)) return real(k);
  return word(k).starts_with('-') ? Operand(integer(k)) : Operand(std::stoull(word(k)));
}

Slice Arguments::slice(std::size_t k) const { return parse_slice(word(k)); }

Index Arguments::index(std::size_t k) const {
  if (is_array(k)) return array(k);
  if (is_integer(k)) return integer(k);
  if (word(k) == "true" || word(k) == "false") return word(k) == "true";
  if (word(k) == "none") return newaxis;
  if (word(k) == "...") return ellipsis;
  return slice(k);
}

Arrays Arguments::arrays_from(std::size_t first) const {
  Arrays arrays;
  for (std::size_t k = first; k < size(); ++k) arrays.push_back(array(k));
  return arrays;
}

std::vector<Index> Arguments::indices_from(std::size_t first) const {
  std::vector<Index> indices;
  for (std::size_t k = first; k < size(); ++k) indices.push_back(index(k));
  return indices;
}

const std::map<std::string, std::vector<Case>>& numpy_cases() { return case_file().cases; }

}  // namespace weft::test
