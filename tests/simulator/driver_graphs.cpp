// The stand-in driver's graphs. Of the nodes that are free to run, the latest runs first.
#include <algorithm>
#include <map>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;

struct CUgraphNode_st {
  CUgraph graph;
  CUgraphNodeType type;
  std::vector<CUgraphNode> dependencies;
  Work work;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  CUcontext context;
  CUgraph source;  ///< null once that is destroyed
  std::vector<CUgraphNode> order;
  std::map<CUgraphNode, Work> work;
};

namespace {

constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;

std::vector<CUgraphExec>& executables() {
  static auto& all = *new std::vector<CUgraphExec>;
  return all;
}

Work setting_memory(const CUDA_MEMSET_NODE_PARAMS& memset, CUcontext context) {
  require(context == &current_context(), CUDA_ERROR_INVALID_CONTEXT, "a memset's context is wrong");
  require(memset.elementSize == 1 && memset.height == 1, CUDA_ERROR_NOT_SUPPORTED,
          "only one row of bytes");
  require(memset.width > 0, invalid, "a memset node sets at least one byte");
  require(context->memory.find(memset.dst, memset.width) != nullptr, invalid,
          "a memset node is outside the device's buffers");
  return filling(memset.dst, memset.value, memset.width);
}

CUgraphNode add_node(CUgraph graph, CUgraphNodeType type, std::span<const CUgraphNode> dependencies,
                     Work work) {
  for (const CUgraphNode_st* node : dependencies)
    require(node != nullptr && node->graph == graph, invalid, "a dependency is another graph's");
  return &graph->nodes.emplace_back(
      CUgraphNode_st{graph, type, {dependencies.begin(), dependencies.end()}, std::move(work)});
}

void replace_work(CUgraphExec executable, CUgraphNode node, CUgraphNodeType type, Work work) {
  require(executable->source != nullptr, invalid, "the node has gone with its graph");
  require(executable->work.contains(node) && node->type == type, invalid,
          "the graph has no such node");
  executable->work[node] = std::move(work);
}

void schedule(CUgraphExec_st& executable, CUgraphNode node) {
  if (!executable.work.emplace(node, node->work).second) return;
  for (CUgraphNode_st* dependency : node->dependencies) schedule(executable, dependency);
  executable.order.push_back(node);
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return guarded([&] {
    require(flags == 0, invalid, "a graph has no flags");
    *graph = new CUgraph_st;
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return guarded([&] {
    for (CUgraphExec_st* executable : executables()) {
      if (executable->source == graph) executable->source = nullptr;
    }
    delete graph;
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return guarded([&] {
    *node = add_node(graph, CU_GRAPH_NODE_TYPE_KERNEL, {dependencies, count}, launching(*launch));
  });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* memset,
                              CUcontext context) {
  return guarded([&] {
    *node = add_node(graph, CU_GRAPH_NODE_TYPE_MEMSET, {dependencies, count},
                     setting_memory(*memset, context));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return guarded([&] {
    require(flags == 0, CUDA_ERROR_NOT_SUPPORTED, "no flags for an executable graph");
    *executable = executables().emplace_back(new CUgraphExec_st{&current_context(), graph, {}, {}});
    std::for_each(graph->nodes.rbegin(), graph->nodes.rend(),
                  [&](CUgraphNode_st& node) { schedule(**executable, &node); });
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return guarded([&] {
    require(std::erase(executables(), executable) == 1, invalid, "there is no such graph");
    delete executable;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return guarded(
      [&] { replace_work(executable, node, CU_GRAPH_NODE_TYPE_KERNEL, launching(*launch)); });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* memset, CUcontext context) {
  return guarded([&] {
    replace_work(executable, node, CU_GRAPH_NODE_TYPE_MEMSET, setting_memory(*memset, context));
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return guarded([&] {
    require(checked(stream).context == executable->context, invalid,
            "the graph is another context's");
    for (CUgraphNode_st* node : executable->order) checked(stream).add(executable->work[node]);
  });
}
