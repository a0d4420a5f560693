#pragma once

#include <memory>
#include <vector>

#include "backends/backend.h"
#include "base/stop.h"
#include "graph/graph.h"
#include "passes/partition.h"

namespace sanderling {

struct Program;
class Variants;

struct Instruction {
  const Node* node;
  Step step;
  std::vector<Program> regions;
  std::shared_ptr<Variants> variants;  ///< For an ops::Deferred.
  passes::Placement placement = {};
};

/// A graph lowered to steps, for any shapes. It is immutable, and Sessions share it.
struct Program {
  std::shared_ptr<const Graph> graph;
  std::vector<Instruction> instructions;
  /// By value id: the last instruction that reads it, or their count for an output of the graph.
  std::vector<int> last_use;
  std::shared_ptr<const DeviceBackend> device = nullptr;  ///< Null if none was asked for.
};

/// Where a graph's nodes may run.
struct Backends {
  const Backend& host;
  std::shared_ptr<const DeviceBackend> device = nullptr;
  passes::PartitionOptions partitioning = {};
};

/// Takes the graph over: its nodes may change places, and constants that every user has packed are
/// dropped from it.
Program compile(const std::shared_ptr<Graph>& graph, const Backends& backends, Packer& packer,
                const Stop& stop);

}  // namespace sanderling
