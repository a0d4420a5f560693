#pragma once

#include "base/stop.h"
#include "graph/graph.h"
#include "passes/refusal.h"

namespace sanderling::passes {

/// Runs every pass on the graph and its regions. The inputs and outputs keep their types.
/// `device` is for a graph that will be shared with one.
void optimize(Graph& graph, const Stop& stop, const Refusal& device = nullptr);

}  // namespace sanderling::passes
