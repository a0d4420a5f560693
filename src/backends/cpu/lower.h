/// The CPU back end.
#pragma once

#include "backends/packer.h"
#include "backends/step.h"
#include "base/stop.h"
#include "graph/graph.h"
#include "kernels/instruction_set.h"

namespace sanderling::cpu {

struct Target {
  kernels::InstructionSet set;
  const Stop& stop;
  Packer& packer;
  /// See LoadOptions.
  bool save_memory = false;
  bool allows_bfloat16 = false;

  bool has_bfloat16() const {
    return allows_bfloat16 && set == kernels::InstructionSet::kAvx512Bf16;
  }
};

/// Chooses a kernel for the node and packs its weights. The Step does not refer to the node.
Step lower(const Node& node, const Target& target);

}  // namespace sanderling::cpu
