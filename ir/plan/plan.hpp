// A plan: all that is needed to evaluate any graph of one structure, on any device.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "ir/fusion/cut.hpp"
#include "ir/graph/graph.hpp"
#include "ir/graph/matmul.hpp"
#include "ir/kernel/kernel.hpp"
#include "ir/kernel/specialise.hpp"

namespace weft::ir {

/// Sorts the rows of its first buffer into its second.
struct Sort {
  DType dtype;
  std::int64_t rows, length;
  bool positions;
};

struct Step {
  std::variant<Kernel, Sort, Matmul> work;
  std::vector<int> buffers{};     ///< the plan's buffer for each of the kernel's
  std::vector<NodeId> numbers{};  ///< of the graph given
  std::vector<int> checks{};      ///< the plan's check for each of the kernel's
  std::vector<std::int64_t> sizes{};
  std::vector<NodeId> stores{}, fuses{};  ///< of the simplified graph, for `explain`
};

struct Buffer {
  std::int64_t bytes;
  NodeId input = none;  ///< whose memory it is, in the graph given; else it is to be allocated
};

/// A node of the graph given that is in a buffer when the plan has run.
struct Result {
  NodeId node;
  int buffer;
};

struct Plan {
  Graph given, simplified;
  std::vector<Cut> cuts;  ///< of the simplified graph

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Result> results;

  int checks = 0;
  std::vector<int> check_of;  ///< for each node given; `none` if no kernel checks it
};

/// The size of each of the step's buffers.
std::vector<std::int64_t> bytes_of(const Plan& plan, const Step& step);

/// Runs the passes.
Plan make_plan(Graph graph, Specialisation how);

/// The kernels, what each fused, the buffers, and the reason for each cut.
std::string explain(const Plan& plan);

/// The graph for Graphviz, with a cluster for each kernel.
std::string to_dot(const Plan& plan);

/// The kind of the step's kernel, or "sort" or "matmul".
std::string_view kind_of(const Step& step);

/// What the step computes: "multiply x2, exp, reduce add".
std::string list_operations(const Plan& plan, const Step& step);

}  // namespace weft::ir
