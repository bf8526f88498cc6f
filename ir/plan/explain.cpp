// A plan in words.
#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/passes/inspect.hpp"
#include "ir/plan/plan.hpp"

namespace weft::ir {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The operations in the graph's order, each with its count if it is there more than once.
std::string list_fused(const Graph& graph, std::vector<NodeId> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::vector<std::string> labels;
  std::map<std::string, int> counts;
  for (const NodeId id : nodes) {
    const std::string name = label(graph, id);
    if (counts[name]++ == 0) labels.push_back(name);
  }
  for (std::string& name : labels) {
    if (counts[name] > 1) name += fmt::format(" x{}", counts[name]);
  }
  return fmt::format("{}", fmt::join(labels, ", "));
}

std::string explain_step(const Plan& plan, std::size_t number) {
  const Step& step = plan.steps[number];
  std::string text =
      fmt::format("kernel {}: {}\n  fuses   {}\n  buffers {}\n", number, kind_of(step),
                  list_operations(plan, step), fmt::join(step.buffers, ", "));
  for (const NodeId id : step.stores) {
    const Node& node = plan.simplified[id];
    text += fmt::format("  stores  {} {}: {}\n", type_of(node), label(plan.simplified, id),
                        describe(plan.cuts[id]));
  }
  if (const auto* loop = std::get_if<Loop>(&step.work)) {
    std::istringstream lines("each step runs " + explain(*loop->body));
    for (std::string line; std::getline(lines, line);) text += fmt::format("    {}\n", line);
  }
  return text;
}

}  // namespace

std::string_view kind_of(const Step& step) {
  const Kernel* kernel = std::get_if<Kernel>(&step.work);
  if (std::holds_alternative<Loop>(step.work)) return "steps";
  return kernel != nullptr ? kind_of(*kernel) : std::get<Call>(step.work).name;
}

std::string list_operations(const Plan& plan, const Step& step) {
  std::vector<NodeId> fused = step.fuses;
  fused.insert(fused.end(), step.stores.begin(), step.stores.end());
  return list_fused(plan.simplified, std::move(fused));
}

std::string explain(const Plan& plan) {
  std::int64_t allocated = 0;
  std::string buffers;
  for (int k = 0; k < std::ssize(plan.buffers); ++k) {
    const Buffer& buffer = plan.buffers[k];
    const bool is_input = buffer.input != none;
    const bool is_result = std::ranges::count(plan.results, k, &Result::buffer) > 0;
    const char* role = is_input ? (is_result ? "input, reused for a result" : "input")
                                : (is_result ? "result" : "temporary");
    buffers += fmt::format("buffer {}: {} bytes, {}\n", k, plan.sizes[k], role);
    if (!is_input) allocated += plan.sizes[k];
  }
  std::string text =
      fmt::format("{}, {} bytes to allocate\n", counted(plan.steps.size(), "kernel"), allocated);
  for (std::size_t k = 0; k < plan.steps.size(); ++k) text += explain_step(plan, k);
  return text + buffers;
}

}  // namespace weft::ir
