#pragma once

#include <vector>

#include "graph/graph.h"

namespace sanderling {

/// By id: whether a value depends on the inputs' elements or on state, and not on weights and sizes
/// alone.
std::vector<bool> varying_values(const Graph& graph);

}  // namespace sanderling
