// A random program: calls of the public API, each with the value that it must give.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/fuzz/exchange.hpp"

namespace weft::fuzz {

using Call = std::function<Array(const Arrays& operands)>;
using CallWithNumber = std::function<Array(const Array& operand, const Operand& number)>;

struct Step {
  /// The call as C++, in which `$0` is the first operand and `@` an array of `data`.
  std::string code;
  std::vector<int> operands;  ///< earlier steps
  Call call;
  std::shared_ptr<const Tensor> value, data{};
  std::optional<std::pair<Operand, CallWithNumber>> number{};  ///< that `call` uses
  std::string fault{};  ///< what went wrong when the call was run alone

  bool tainted = false;          ///< it depends on a bad index, and so may raise an IndexError
  bool held = false;             ///< its handle outlives its last use, and is read at the end
  std::vector<int> evaluates{};  ///< steps that are evaluated together after this one, and read
  std::optional<End> copies{};   ///< those are read through `copy_to` instead, one by one
};

enum class Style : std::uint8_t { plain, compiled, differentiated, mapped, scanned };

struct Program {
  std::vector<Step> steps;
  int threads = 1;
  Style style = Style::plain;
};

/// A step that gives `value` as an evaluated array.
Step input_step(std::shared_ptr<const Tensor> value);

/// Programs of one seed have one structure, and each round has other data, numbers and offsets.
Program generate(std::uint64_t seed, int round);

/// Runs the program. Gives the first thing that went wrong, or an empty string.
std::string first_fault(const Program& program);

// The styles other than the plain one. Both throw if something is wrong.
void run_compiled(const Program& program);
void run_differentiated(const Program& program);
void run_on_rows(const Program& program);  ///< under `vmap` or `scan`

/// Throws unless what was read for step `id` is its value.
void require_value(int id, const Tensor& expected, const Tensor& actual);
void allowing_index_error(bool allowed, const std::function<void()>& work);

/// A program with as few steps as could be found, of which `fails` is still true.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

/// The program as C++. Large inputs are saved in `folder`.
std::string to_cpp(const Program& program, const std::filesystem::path& folder);

/// For each step, the last one that uses or evaluates it.
std::vector<int> last_uses(const Program& program);

/// The steps that are evaluated or held.
std::vector<int> results_of(const Program& program);

}  // namespace weft::fuzz
