// Runs a program as one compiled function. Its inputs are the arguments, except that those which
// are held are captured.
#include <algorithm>
#include <stdexcept>

#include <weft/compile.hpp>
#include <weft/creation.hpp>

#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

bool is_argument(const Step& step) { return step.data && !step.held; }

/// A step that needs its operands' values cannot be traced, and becomes a constant.
Array traced(const Step& step, const Arrays& earlier) try {
  Arrays operands;
  for (const int id : step.operands) operands.push_back(earlier[id]);
  return step.call(operands);
} catch (const TraceError&) {
  if (step.value->bad_index) throw IndexError("it would have been found at the call");
  return owned(*step.value);
}

void check(const Program& program, const std::vector<int>& ids, const Arrays& arrays) {
  for (std::size_t k = 0; k < ids.size(); ++k) {
    require_value(ids[k], *program.steps[ids[k]].value, read(arrays[k]));
  }
}

}  // namespace

void run_compiled(const Program& program) {
  const std::vector<int> results = results_of(program);
  const auto function = compile([&](const Arrays& arguments) {
    Arrays all, chosen;
    auto next = arguments.begin();
    for (const Step& step : program.steps) {
      all.push_back(is_argument(step) ? *next++ : traced(step, all));
    }
    for (const int id : results) chosen.push_back(all[id]);
    return chosen;
  });

  std::vector<int> inputs;
  Arrays blanks, arguments;
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    if (!is_argument(program.steps[id])) continue;
    inputs.push_back(id);
    arguments.push_back(program.steps[id].call({}));
    blanks.push_back(zeros_like(arguments.back()));
  }
  // The trace is made on other values than it is replayed with.
  allowing_index_error(true, [&] { static_cast<void>(function(blanks)); });
  const bool tainted = std::ranges::any_of(program.steps, &Step::tainted);
  allowing_index_error(tainted, [&] { check(program, results, function(arguments)); });
  check(program, inputs, arguments);
  allowing_index_error(tainted, [&] { check(program, results, function(std::move(arguments))); });
}

}  // namespace weft::fuzz
