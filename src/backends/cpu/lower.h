/// The CPU back end.
#pragma once

#include "backends/step.h"
#include "base/stop.h"
#include "graph/graph.h"
#include "kernels/instruction_set.h"

namespace sanderling::cpu {

/// Chooses a kernel for the node and packs its weights. The Step does not refer to the node.
Step lower(const Node& node, kernels::InstructionSet instruction_set, const Stop& stop,
           bool save_memory = false);

}  // namespace sanderling::cpu
