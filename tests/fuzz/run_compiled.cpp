// Runs a program as one traced function. Its inputs are the arguments, except that those which
// are held are captured. So are its first few numbers.
#include <algorithm>
#include <regex>
#include <stdexcept>

#include <weft/weft.hpp>

#include "tests/engine/dtypes.hpp"
#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::fuzz {
namespace {

bool is_argument(const Step& step) { return step.data && !step.held; }

/// Whether the shape of the step's result depends on values, so that it cannot be traced.
bool needs_values(const Program& program, const Step& step) {
  const auto is_mask = [&](int id) { return program.steps[id].value->dtype == bool_; };
  const std::string& code = step.code;
  const auto commas = std::ranges::count(code, ',');
  if (code.starts_with("unique(") || code.starts_with("erase(")) return true;
  if (code.starts_with("nonzero(")) return commas == 0;
  if (code.starts_with("repeat($0, $1")) return commas == 2;
  return (code.starts_with("$0.at(") || code.starts_with("insert(")) &&
         std::ranges::any_of(std::span(step.operands).subspan(1), is_mask);
}

bool has_run_time_length(const Array& x) try {
  static_cast<void>(x.shape());
  return false;
} catch (const TraceError&) {
  return true;
}

/// Whether its rounding follows from its operands' greatest lengths.
bool folds_floats(const Step& step) {
  static const std::regex fold(
      "sum|mean|prod|var|std\\(|norm|softmax|matmul|dot|add\\(|multiply\\(");
  return test::is_floating(step.value->dtype) && std::regex_search(step.code, fold);
}

/// A step that cannot be traced becomes a constant. A bad index on an empty axis is read at the
/// call too.
Array traced(const Program& program, const Step& step, const Arrays& earlier) {
  Arrays operands;
  for (const int id : step.operands) operands.push_back(earlier[id]);
  const bool is_ragged = std::ranges::any_of(operands, has_run_time_length);
  const auto constant = [&] {
    if (step.value->bad_index) throw IndexError("it would have been found at the call");
    return owned(*step.value);
  };
  try {
    if (is_ragged && folds_floats(step)) return constant();
    Array result = step.call(operands);
    // Such a length is no result of `vmap` or `scan`, and does not broadcast.
    const bool may_vary =
        program.style == Style::compiled && std::ranges::count(step.value->shape, 1) == 0;
    return may_vary || !has_run_time_length(result) ? result : constant();
  } catch (const TraceError&) {
    if (!is_ragged && !step.value->bad_index && !needs_values(program, step)) throw;
    return constant();
  }
}

void check(const Program& program, const std::vector<int>& ids, const Arrays& arrays) {
  for (std::size_t k = 0; k < ids.size(); ++k) {
    require_value(ids[k], *program.steps[ids[k]].value, read(arrays[k]));
  }
}

Function as_function(const Program& program) {
  return [&program](const Arrays& arguments) {
    Arrays all, chosen;
    auto next = arguments.begin();
    for (const Step& step : program.steps)
      all.push_back(is_argument(step) ? *next++ : traced(program, step, all));
    for (const int id : results_of(program)) chosen.push_back(all[id]);
    return chosen;
  };
}

void run_exported(const Program& program) {
  Arrays arguments;
  for (const Step& step : program.steps) {
    if (is_argument(step)) arguments.push_back(step.call({}));
  }
  const test::ScratchFolder folder;
  export_function(folder / "f.weft", as_function(program), arguments, {.targets = {}});
  check(program, results_of(program), import_function(folder / "f.weft")(arguments));
}

}  // namespace

void run_compiled(const Program& program) {
  const std::vector<int> results = results_of(program);
  const auto compiled = compile([&](const Arrays& arguments, Operand a, Operand b, Operand c) {
    Arrays all, chosen;
    auto next = arguments.begin();
    std::vector numbers{c, b, a};
    for (const Step& step : program.steps) {
      if (step.number && !numbers.empty()) {
        all.push_back(step.number->second(all[step.operands[0]], numbers.back()));
        numbers.pop_back();
      } else {
        all.push_back(is_argument(step) ? *next++ : traced(program, step, all));
      }
    }
    for (const int id : results) chosen.push_back(all[id]);
    return chosen;
  });

  std::vector<Operand> numbers;
  for (const Step& step : program.steps) {
    if (step.number) numbers.push_back(step.number->first);
  }
  numbers.resize(std::max<std::size_t>(numbers.size(), 3), 0);
  const auto function = [&](Arrays&& arrays) {
    return compiled(std::move(arrays), numbers[0], numbers[1], numbers[2]);
  };

  std::vector<int> inputs;
  Arrays blanks, arguments;
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    if (!is_argument(program.steps[id])) continue;
    inputs.push_back(id);
    arguments.push_back(program.steps[id].call({}));
    blanks.push_back(zeros_like(arguments.back()));
  }
  // The trace is made on other values than it is replayed with.
  const auto other = [&](int k) -> Operand {
    const DType kind = detail::as_array(numbers[k]).dtype();
    if (kind == uint64) return ~std::uint64_t{0};
    return kind == bool_ ? Operand(true) : kind == float64 ? Operand(3.0) : Operand(3);
  };
  try {
    allowing_index_error(
        true, [&] { static_cast<void>(compiled(blanks, other(0), other(1), other(2))); });
  } catch (const ShapeError&) {  // NOLINT(bugprone-empty-catch): blank masks select other lengths
  } catch (const ValueError&) {  // NOLINT(bugprone-empty-catch)
  }
  const bool tainted = std::ranges::any_of(program.steps, &Step::tainted);
  allowing_index_error(tainted, [&] { check(program, results, function(Arrays(arguments))); });
  check(program, inputs, arguments);
  allowing_index_error(tainted, [&] { check(program, results, function(std::move(arguments))); });
  if (!tainted && program.steps.size() % 4 == 0) run_exported(program);
}

void run_on_rows(const Program& program) {
  const std::vector<int> results = results_of(program);
  const Function function = as_function(program);
  const auto run = [&](int rows, bool others_differ) {
    Arrays arguments;
    for (const Step& step : program.steps) {
      if (!is_argument(step)) continue;
      const Array x = step.call({});
      Arrays layers(rows, others_differ ? zeros_like(x) : x);
      layers[1] = x;
      arguments.push_back(stack(layers).eval());
    }
    arguments.push_back(arange(rows));
    const auto step = [&](std::tuple<> none, const Arrays& x) {
      return std::pair(none, function(x));
    };
    Arrays ys = program.style == Style::mapped ? vmap(function)(arguments)
                                               : scan(step, std::tuple(), arguments).second;
    eval(ys);
    for (Array& y : ys) y = y[1];
    check(program, results, ys);
  };
  const int rows = program.steps.size() % 2 == 0 ? 2 : 5;
  const auto run_alike = [&] {
    allowing_index_error(std::ranges::any_of(program.steps, &Step::tainted),
                         [&] { run(rows, false); });
  };
  try {
    run(rows, true);
  } catch (const IndexError&) {  // the other rows may be to blame for either
    run_alike();
  } catch (const ShapeError&) {
    run_alike();
  }
}

}  // namespace weft::fuzz
