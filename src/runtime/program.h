#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backends/step.h"
#include "base/stop.h"
#include "graph/graph.h"

namespace sanderling {

struct Program;
class Variants;

struct Instruction {
  const Node* node;
  Step step;
  std::vector<Program> regions;
  std::shared_ptr<Variants> variants;  ///< For an ops::Deferred.
};

/// A graph lowered to steps, for any shapes. It is immutable, and Sessions share it.
struct Program {
  std::shared_ptr<const Graph> graph;
  std::vector<Instruction> instructions;
  /// By value id: the last instruction that reads it, or their count for an output of the graph.
  std::vector<int> last_use;
};

using Lowering = std::function<Step(const Node& node)>;

/// Takes the graph over: constants that every user has packed are dropped from it.
Program compile(const std::shared_ptr<Graph>& graph, const Lowering& lower, const Stop& stop);

}  // namespace sanderling
