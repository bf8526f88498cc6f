// Graphs are built node by node. Capturing would fail on the default stream, and would take in
// what other threads queue meanwhile. So a library's work, which only a capture could hold, goes
// between one graph and the next.
#include "runtime/cuda/graphs.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace weft::runtime::cuda {
namespace {

/// Fewer commands are queued as quickly one by one.
constexpr std::size_t least_in_a_graph = 4;

/// A chain of launches and clears.
class Graph {
 public:
  explicit Graph(Context& context) : context_(context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  ~Graph() {
    // The driver keeps it until the launches that are queued have run.
    if (executable_ != nullptr) context_.attempt(cuda_.cuGraphExecDestroy, executable_);
    if (graph_ != nullptr) context_.attempt(cuda_.cuGraphDestroy, graph_);
  }

  /// Makes it stand for these commands. A driver that refuses once is not asked again.
  bool prepare(Commands commands) noexcept try {
    if (refused_) return false;
    if (graph_ == nullptr) {
      build(commands);
    } else {
      update(commands);
    }
    return true;
  } catch (const std::exception&) {
    refused_ = true;
    return false;
  }

  void launch() {
    context_.catch_up();
    context_.call("cuGraphLaunch", cuda_.cuGraphLaunch, executable_, context_.stream().handle);
  }

 private:
  struct Node {
    CUgraphNode handle = nullptr;
    std::vector<std::uint64_t> arguments;  ///< of a launch
    std::byte* memory = nullptr;           ///< of a clear
  };

  void build(Commands commands) {
    context_.call("cuGraphCreate", cuda_.cuGraphCreate, &graph_, 0);
    nodes_.resize(commands.size());
    for (std::size_t k = 0; k < commands.size(); ++k) {
      Node& node = nodes_[k];
      const CUgraphNode* const before = k > 0 ? &nodes_[k - 1].handle : nullptr;
      const std::size_t count = k > 0 ? 1 : 0;
      if (const auto* launch = std::get_if<Launch>(&commands[k])) {
        context_.call("cuGraphAddKernelNode", cuda_.cuGraphAddKernelNode, &node.handle, graph_,
                      before, count, describe(*launch, node));
      } else {
        context_.call("cuGraphAddMemsetNode", cuda_.cuGraphAddMemsetNode, &node.handle, graph_,
                      before, count, describe(std::get<Clear>(commands[k]), node),
                      context_.handle());
      }
    }
    context_.call("cuGraphInstantiate", cuda_.cuGraphInstantiateWithFlags, &executable_, graph_, 0);
  }

  /// Launches that are queued already keep their arguments.
  void update(Commands commands) {
    for (std::size_t k = 0; k < commands.size(); ++k) {
      Node& node = nodes_[k];
      if (const auto* launch = std::get_if<Launch>(&commands[k])) {
        if (std::ranges::equal(launch->arguments, node.arguments)) continue;
        context_.call("cuGraphExecKernelNodeSetParams", cuda_.cuGraphExecKernelNodeSetParams,
                      executable_, node.handle, describe(*launch, node));
      } else if (const auto& clear = std::get<Clear>(commands[k]); clear.memory != node.memory) {
        context_.call("cuGraphExecMemsetNodeSetParams", cuda_.cuGraphExecMemsetNodeSetParams,
                      executable_, node.handle, describe(clear, node), context_.handle());
      }
    }
  }

  // These note the command in its node. What they give is good until the next call.

  const CUDA_KERNEL_NODE_PARAMS* describe(const Launch& launch, Node& node) {
    node.arguments.assign(launch.arguments.begin(), launch.arguments.end());
    parameter_ = node.arguments.data();
    kernel_.func = reinterpret_cast<CUfunction>(launch.function);
    kernel_.gridDimX = launch.blocks;
    kernel_.blockDimX = launch.threads;
    kernel_.gridDimY = kernel_.gridDimZ = kernel_.blockDimY = kernel_.blockDimZ = 1;
    kernel_.kernelParams = &parameter_;
    return &kernel_;
  }

  const CUDA_MEMSET_NODE_PARAMS* describe(const Clear& clear, Node& node) {
    node.memory = clear.memory;
    memset_.dst = address(clear.memory);
    memset_.elementSize = 1;
    memset_.width = clear.bytes;
    memset_.height = 1;
    return &memset_;
  }

  Context& context_;
  const Driver& cuda_ = context_.cuda;
  CUgraph graph_ = nullptr;  ///< kept for its nodes, which name those of the executable
  CUgraphExec executable_ = nullptr;
  std::vector<Node> nodes_;
  bool refused_ = false;

  void* parameter_ = nullptr;
  CUDA_KERNEL_NODE_PARAMS kernel_{};
  CUDA_MEMSET_NODE_PARAMS memset_{};
};

bool is_node(const Command& command) {
  return std::holds_alternative<Launch>(command) || std::holds_alternative<Clear>(command);
}

class Graphs final : public GraphQueue {
 public:
  Graphs(Gpu& gpu, Context& context) : gpu_(gpu), context_(context) {}

  void queue(Commands commands) override {
    const std::scoped_lock lock(mutex_);
    if (graphs_.empty()) find_runs(commands);
    std::size_t queued = 0;
    for (auto& [run, graph] : graphs_) {
      const auto [start, end] = run;
      if (!graph.prepare(commands.subspan(start, end - start))) continue;
      gpu_.queue(commands.subspan(queued, start - queued));
      graph.launch();
      queued = end;
    }
    gpu_.queue(commands.subspan(queued));
  }

 private:
  void find_runs(Commands commands) {
    for (std::size_t start = 0, end = 0; start < commands.size(); start = end + 1) {
      end = std::ranges::find_if_not(commands.subspan(start), is_node) - commands.begin();
      if (end - start >= least_in_a_graph) graphs_.try_emplace({start, end}, context_);
    }
  }

  Gpu& gpu_;
  Context& context_;
  std::mutex mutex_;
  std::map<std::pair<std::size_t, std::size_t>, Graph> graphs_;  ///< by their range of the commands
};

}  // namespace

std::unique_ptr<GraphQueue> make_graph_queue(Gpu& gpu, Context& context) {
  return std::make_unique<Graphs>(gpu, context);
}

}  // namespace weft::runtime::cuda
