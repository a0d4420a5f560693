#pragma once

#include <functional>
#include <string>

#include "graph/graph.h"

namespace sanderling::passes {

/// Why a device cannot run a node. Empty if it can.
using Refusal = std::function<std::string(const Node& node)>;

}  // namespace sanderling::passes
