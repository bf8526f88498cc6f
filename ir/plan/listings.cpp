#include "ir/plan/listings.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weft::ir {

std::string print(const Fusion& fusion) {
  std::string text;
  for (const Cluster& cluster : fusion.clusters) {
    std::set<NodeId> fused;
    for (const Use& use : cluster.lowered.uses) fused.insert(use.node);
    fused.insert(cluster.roots.begin(), cluster.roots.end());
    text += fmt::format("  computes n{}\n", fmt::join(fused, " n"));
    for (const NodeId root : cluster.roots)
      text += fmt::format("    stores n{}: {}\n", root, describe(fusion.cuts.reasons[root]));
  }
  return text;
}

std::string print(const Memory& memory) {
  std::string text;
  for (NodeId id = 0; id < std::ssize(memory.buffer_of); ++id) {
    if (const int buffer = memory.buffer_of[id]; buffer != none)
      text += fmt::format("  n{}: buffer {}, {} bytes\n", id, buffer,
                          memory.buffers[buffer].bytes.guess());
  }
  return text;
}

}  // namespace weft::ir
