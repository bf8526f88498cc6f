// Reads cases.txt, which scripts/numpy_cases writes. Each line is words between spaces:
//
//     let NAME ARRAY                      a sample that later lines refer to by name
//     OP ARGUMENT... -> RULE ARRAY...     a call and its results
//     OP ARGUMENT... -> ERROR[|ERROR]     a call that must throw
//
// An array is written `int8[2,1]{5,-7}`; floats are their bits in hex, less any trailing zeros. The
// rule is `exact`, `any_zero` (exact but for the sign of a zero), `4ulp`, or `within{BOUND,...}`.
// Under every rule one NaN is as good as another.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weft/weft.hpp>

namespace weft::test {

/// An array as the file spells it.
struct Literal {
  explicit Literal(const std::string& word);

  Array to_array() const;

  DType dtype;
  Shape shape;
  std::vector<std::uint64_t> bits;  ///< integers are extended to 64 bits by their sign
};

/// The items of `word` between `open` and `close`, split at commas.
std::vector<std::string> items_between(const std::string& word, char open, char close);

/// The words of one call, each read as whatever type the operation wants there.
class Arguments {
 public:
  explicit Arguments(std::vector<std::string> words) : words_(std::move(words)) {}

  std::size_t size() const { return words_.size(); }
  const std::string& word(std::size_t k) const { return words_.at(k); }
  /// False for `none`, and past the last word.
  bool has(std::size_t k) const { return k < size() && word(k) != "none"; }
  bool is_integer(std::size_t k) const;
  bool is_array(std::size_t k) const;

  std::int64_t integer(std::size_t k) const { return std::stoll(word(k)); }
  double real(std::size_t k) const { return std::stod(word(k)); }
  std::optional<std::int64_t> optional_integer(std::size_t k) const;
  std::vector<std::int64_t> integers(std::size_t k) const;
  Axes axes(std::size_t k) const { return has(k) ? Axes(integers(k)) : Axes(); }
  KeepDims keep(std::size_t k) const { return word(k) == "true" ? keepdims : KeepDims::no; }
  DType dtype(std::size_t k) const;
  std::optional<DType> optional_dtype(std::size_t k) const;
  Array array(std::size_t k) const;
  Operand operand(std::size_t k) const;
  Slice slice(std::size_t k) const;
  Index index(std::size_t k) const;

  Arrays arrays_from(std::size_t first) const;
  std::vector<Index> indices_from(std::size_t first) const;

 private:
  std::vector<std::string> words_;
};

struct Case {
  int line;
  std::string call;  ///< as written
  Arguments arguments;
  std::vector<std::string> outcome;  ///< the words after the arrow
};

/// The file's cases, by the name of their operation.
const std::map<std::string, std::vector<Case>>& numpy_cases();

}  // namespace weft::test
