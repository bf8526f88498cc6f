#include <algorithm>
#include <set>
#include <stdexcept>

#include <weft/engine.hpp>

#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

class Run {
 public:
  explicit Run(const Program& program)
      : steps_(program.steps), last_uses_(last_uses(program)), arrays_(steps_.size()) {}

  void all() {
    for (int id = 0; id < std::ssize(steps_); ++id) {
      call(id);
      drop_unused(id, steps_[id].evaluates);
      if (!steps_[id].copies) evaluate(steps_[id].evaluates);
      for (const int result : steps_[id].evaluates) check(result, steps_[id].copies);
      drop_unused(id, {});
    }
    for (int id = 0; id < std::ssize(steps_); ++id) check(id, {});
  }

 private:
  void call(int id) {
    Arrays operands;
    for (const int operand : steps_[id].operands) {
      if (!arrays_[operand]) return;
      operands.push_back(*arrays_[operand]);
    }
    allowing_index_error(steps_[id].tainted, [&] { arrays_[id] = steps_[id].call(operands); });
  }

  void drop_unused(int now, const std::vector<int>& except) {
    for (int id = 0; id <= now; ++id) {
      const bool needed = last_uses_[id] > now || std::ranges::count(except, id) > 0;
      if (!needed && !steps_[id].held) arrays_[id].reset();
    }
  }

  void evaluate(const std::vector<int>& ids) const {
    Arrays together;
    for (const int id : ids) {
      if (arrays_[id]) together.push_back(*arrays_[id]);
    }
    const bool tainted = std::ranges::any_of(ids, [&](int id) { return steps_[id].tainted; });
    allowing_index_error(tainted, [&] { eval(together); });
  }

  void check(int id, std::optional<End> copies) const {
    if (!arrays_[id]) return;
    allowing_index_error(steps_[id].tainted, [&] {
      const Array& x = *arrays_[id];
      require_value(id, *steps_[id].value, copies ? read_into(x, *copies) : read(x));
    });
  }

  const std::vector<Step>& steps_;
  std::vector<int> last_uses_;
  std::vector<std::optional<Array>> arrays_;
};

}  // namespace

// A bad index may go unreported only if the result does not depend on it, so what can be read must
// be right.
void require_value(int id, const Tensor& expected, const Tensor& actual) {
  const std::string fault =
      expected.bad_index ? "no IndexError came" : oracle::difference(expected, actual);
  if (!fault.empty()) throw std::runtime_error(text("v", id, ": ", fault));
}

void allowing_index_error(bool allowed, const std::function<void()>& work) {
  try {
    work();
  } catch (const IndexError&) {
    if (!allowed) throw;
  }
}

std::vector<int> results_of(const Program& program) {
  std::set<int> ids;
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    if (program.steps[id].held) ids.insert(id);
    ids.insert(program.steps[id].evaluates.begin(), program.steps[id].evaluates.end());
  }
  return {ids.begin(), ids.end()};
}

std::vector<int> last_uses(const Program& program) {
  std::vector<int> last(program.steps.size());
  for (int id = 0; id < std::ssize(program.steps); ++id) {
    last[id] = id;
    for (const int operand : program.steps[id].operands) last[operand] = id;
    for (const int result : program.steps[id].evaluates) last[result] = id;
  }
  return last;
}

std::string first_fault(const Program& program) {
  for (const Step& step : program.steps) {
    if (!step.fault.empty()) return text(step.code, ", run alone: ", step.fault);
  }
  try {
    set_threads(program.threads);
    switch (program.style) {
      case Style::plain: Run(program).all(); break;
      case Style::compiled: run_compiled(program); break;
      case Style::mapped:
      case Style::scanned: run_on_rows(program); break;
      case Style::differentiated: run_differentiated(program);
    }
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace weft::fuzz
