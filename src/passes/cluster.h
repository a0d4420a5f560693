#pragma once

#include <span>
#include <vector>

#include "base/stop.h"
#include "graph/graph.h"

namespace sanderling::passes {

enum class Affinity { kHost, kDevice, kEither };

/// An order of the graph's nodes, by their present places, with the fewest stretches of the
/// device's. `affinities` runs parallel to the nodes.
std::vector<int> cluster(const Graph& graph, std::span<const Affinity> affinities,
                         const Stop& stop);

}  // namespace sanderling::passes
