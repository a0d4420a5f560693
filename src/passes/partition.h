/// Shares a graph's nodes between the host and a device. A partition is a stretch of nodes that
/// the device runs with no trip to the host between them.
#pragma once

#include <string>
#include <vector>

#include "base/stop.h"
#include "graph/graph.h"
#include "passes/refusal.h"

namespace sanderling::passes {

/// See LoadOptions.
struct PartitionOptions {
  bool clustering = true;
  bool offload_small = false;
};

struct Placement {
  int partition = -1;  ///< Counted from 0. -1 is the host.
  /// It only relabels a tensor or computes sizes, so it takes no step on either side. It is listed
  /// with its neighbours.
  bool is_free = false;
  bool is_supported = false;  ///< By the device.
  std::string reason = {};    ///< Why it stays on the host.

  bool runs_on_device() const { return partition >= 0 && !is_free; }
};

/// Gives a Placement for each node, in the order that it leaves them in. Nodes with effects or
/// regions keep their order among themselves. It does not look into regions.
std::vector<Placement> partition(Graph& graph, const Refusal& refusal,
                                 const PartitionOptions& options, const Stop& stop);

}  // namespace sanderling::passes
