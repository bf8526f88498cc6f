// A function as a graph, which a node or a compiled function can own. See
// engine/transforms/body.hpp.
#pragma once

#include <memory>
#include <vector>

#include "engine/graph/node.hpp"

namespace weft::transforms {

struct Body {
  /// What a node needs that the passes may not see.
  struct Source {
    int argument = ir::none;  ///< that an input stands for, or a number's place in a call's
    int capture = ir::none;   ///< of any other input
    int place = engine::anywhere;
    primitive::CheckSite site{};         ///< of a check
    std::shared_ptr<const Body> body{};  ///< that the node owns in turn
  };

  ir::Graph graph{primitive::rules_of};
  std::vector<Source> sources;         ///< by node
  std::vector<std::uint64_t> numbers;  ///< by node
  std::vector<ir::NodeId> outputs;
  std::size_t captures = 0;

  // Of a loop's step, whose arguments are the counter and then the state.
  std::shared_ptr<const ir::LoopBody> loop;
  std::vector<std::int64_t> key;            ///< of `loop`
  std::vector<primitive::CheckSite> sites;  ///< of its checks, in order
  int depth = 0;                            ///< of the loops in it, itself included
};

}  // namespace weft::transforms
