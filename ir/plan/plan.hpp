// A plan: all that is needed to evaluate any graph of one structure, on any device.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <weft/shape.hpp>

#include "ir/graph/formulas.hpp"
#include "ir/kernel/specialise.hpp"
#include "ir/passes/memory.hpp"
#include "ir/plan/loop.hpp"

namespace weft::ir {

/// A call of a library's routine.
struct Call {
  struct Type {
    DType dtype;
    Shape shape;
  };

  const Rules* routine;
  std::string name;
  std::vector<std::int64_t> parameters;
  std::vector<Type> buffers;  ///< of its inputs, and then of its results
};

Call call_of(const Graph& graph, const Node& node);

struct Step {
  std::variant<Kernel, Call, Loop> work;
  std::vector<int> buffers{};     ///< the plan's buffer for each of the kernel's
  std::vector<NodeId> numbers{};  ///< their origins; for a loop, all that come from outside it
  std::vector<int> checks{};      ///< the plan's check for each of the kernel's
  std::size_t first_size = 0, sizes = 0;  ///< where its size arguments are among the plan's
  std::vector<NodeId> stores{}, fuses{};  ///< of the simplified graph, for `explain`
};

struct Plan {
  Graph given, simplified;
  std::vector<Cut> cuts;  ///< of the simplified graph

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Result> results;

  /// Each buffer's bytes, and then each step's arguments, for the graph that was planned.
  std::vector<std::int64_t> sizes;
  Formulas formulas;  ///< for other graphs, if that one has variables

  int checks = 0;
  /// For each check in the graph given, and in the bodies of its loops, in order: its number among
  /// the plan's, or `none` if no kernel makes it.
  std::vector<int> check_of;
};

/// The size of each of the step's buffers.
std::vector<std::int64_t> bytes_of(const Step& step, std::span<const std::int64_t> sizes);

inline std::span<const std::int64_t> arguments_of(const Step& step,
                                                  std::span<const std::int64_t> sizes) {
  return sizes.subspan(step.first_size, step.sizes);
}

/// Whether a step's code can be had with no compiler.
using IsAtHand = std::function<bool(const Step&)>;

/// Runs the passes. If there is a `log`, adds to it what each of them gave.
///
/// With `is_at_hand`, each kernel is the most specialised of its forms that passes that test, from
/// `how` on. Where none does, that kernel's work alone is left unfused.
Plan make_plan(Graph graph, Specialisation how, std::string* log = nullptr,
               const IsAtHand& is_at_hand = {});

/// Visits the plan's steps, and those of its loops.
void for_each_step(const Plan& plan, const std::function<void(const Step&)>& visit);

/// All that the loop's code depends on, if it is compiled as a whole.
std::string print(const Loop& loop);

/// The kernels, what each fused, the buffers, and the reason for each cut.
std::string explain(const Plan& plan);

/// The graph for Graphviz, with a cluster for each kernel.
std::string to_dot(const Plan& plan);

/// The kind of the step's kernel, its routine's name, or "steps" for a loop of several kernels.
std::string_view kind_of(const Step& step);

/// What the step computes: "multiply x2, exp, reduce add".
std::string list_operations(const Plan& plan, const Step& step);

}  // namespace weft::ir
