// Every step knows its value, so any step can become an input without changing what follows it.
#include <utility>

#include "tests/fuzz/program.hpp"

namespace weft::fuzz {
namespace {

using Edit = void(Program& program, int id);

Program without_unused_steps(const Program& program) {
  std::vector<bool> used(program.steps.size());
  for (int id = static_cast<int>(used.size()) - 1; id >= 0; --id) {
    const Step& step = program.steps[id];
    for (const int result : step.evaluates) used[result] = true;
    used[id] = used[id] || step.held;
    for (const int operand : step.operands) used[operand] = used[operand] || used[id];
  }
  Program result{{}, program.threads, program.style};
  std::vector<int> renamed(used.size());
  for (std::size_t id = 0; id < used.size(); ++id) {
    Step step = program.steps[id];
    renamed[id] = static_cast<int>(result.steps.size());
    for (int& operand : step.operands) operand = renamed[operand];
    for (int& evaluated : step.evaluates) evaluated = renamed[evaluated];
    if (used[id]) {
      result.steps.push_back(std::move(step));
    } else if (!step.evaluates.empty()) {
      result.steps.back().evaluates = step.evaluates;
      result.steps.back().copies = step.copies;
    }
  }
  return result;
}

void end_at(Program& program, int id) {
  program.steps.resize(id + 1);
  program.steps[id].evaluates = {id};
}

void make_input(Program& program, int id) {
  Step& step = program.steps[id];
  if (step.value->bad_index) return;
  Step input = input_step(step.value);
  input.held = step.held;
  input.evaluates = step.evaluates;
  input.copies = step.copies;
  step = std::move(input);
}

void release(Program& program, int id) { program.steps[id].held = false; }

void stop_evaluating(Program& program, int id) {
  for (Step& step : program.steps) std::erase(step.evaluates, id);
}

void evaluate_plainly(Program& program, int id) { program.steps[id].copies.reset(); }

void use_one_thread(Program& program, int /*id*/) { program.threads = 1; }

void run_plainly(Program& program, int /*id*/) { program.style = Style::plain; }

std::size_t weight(const Program& program) {
  std::size_t total = program.threads + (program.style == Style::plain ? 0 : 1);
  for (const Step& step : program.steps) {
    total += 4 + step.code.size() + step.evaluates.size() + (step.held ? 2 : 0);
    total += (step.copies ? 1 : 0) + 8 * step.operands.size();
  }
  return total;
}

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
  for (std::size_t before = 0; std::exchange(before, weight(program)) != weight(program);) {
    for (Edit* const edit : {run_plainly, end_at, release, stop_evaluating, make_input,
                             evaluate_plainly, use_one_thread}) {
      for (int id = 0; id < std::ssize(program.steps); ++id) {
        Program smaller = program;
        edit(smaller, id);
        smaller = without_unused_steps(smaller);
        if (weight(smaller) < weight(program) && fails(smaller)) program = std::move(smaller);
      }
    }
  }
  return program;
}

}  // namespace weft::fuzz
