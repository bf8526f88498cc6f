#include "codegen/cuda/loops/steps.hpp"

#include <map>

#include "codegen/cuda/loops/scope.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::Action;
using States = std::map<ir::ValueId, std::string>;

/// The scope at a step, with a constant for each state.
Scope at_step(const Scope& outer, const std::string& step, const States& states) {
  Scope scope = outer.at(outer.kernel().loop_axis, step);
  for (const auto& [id, variable] : states) scope.define(id, variable);
  return scope;
}

void write_effects(Scope& scope, Action action, const States& states) {
  for (const ir::Effect& effect : scope.kernel().effects) {
    if (effect.action != action) continue;
    const std::string value = scope.get(effect.value);
    if (action == Action::carry) {
      scope.source().line("{} = {};", states.at(effect.index), value);
    } else {
      scope.source().line("b{}[{}] = {};", effect.buffer, scope.get(effect.index), value);
    }
  }
}

}  // namespace

void write_steps(const Pass& pass, Source& source) {
  const ir::Kernel& kernel = pass.kernel;
  source.entry(pass.name, [&] {
    Scope scope(pass, source);
    const std::string task = source.let("i64", "task", "thread_number(a)");
    source.line("if ({} >= {}) return;", task, scope.points(pass.axes));
    scope.enter(pass.axes, task);
    scope.hoist(pass.roots);

    States states;
    for (const ir::ValueId id : pass.all(ir::Code::state))
      states[id] = source.variable(scope.type(id), "state", scope.get(kernel[id].operands[0]));
    const std::string steps = scope.get(kernel.axes[kernel.loop_axis].limit);
    source.block(format("for (i64 step = 0; step < {}; ++step)", steps), [&] {
      Scope inner = at_step(scope, "step", states);
      if (kernel.goes_on != ir::none) {
        source.line("if (!{}) break;", inner.get(kernel.goes_on));
        // The loop might otherwise never end.
        for (int k = 0; k < kernel.checks; ++k) source.line("if (check{}.worst != 0) break;", k);
      }
      inner.hoist(pass.roots);
      write_effects(inner, Action::record, states);
      write_effects(inner, Action::carry, states);
    });
    Scope last = at_step(scope, "0", states);
    write_effects(last, Action::store, states);
  });
}

void launch_steps(const Pass& pass, Launches& launches) {
  launches.add(pass.name, launches.points(pass.axes));
}

}  // namespace weft::codegen::cuda
