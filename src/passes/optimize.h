#pragma once

#include "base/stop.h"
#include "graph/graph.h"

namespace sanderling::passes {

/// Runs every pass on the graph and its regions. The inputs and outputs keep their types.
void optimize(Graph& graph, const Stop& stop);

}  // namespace sanderling::passes
