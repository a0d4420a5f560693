#include "backends/cpu/lower.h"

#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"

namespace sanderling::cpu {

Step lower(const Node& node, kernels::InstructionSet /*instruction_set*/, const Stop& /*stop*/) {
  if (node.op.as<ops::Reshape>() || node.op.as<ops::Reinterpret>()) {
    return {.kernel = "alias", .is_alias = true};
  }
  return {};
}

}  // namespace sanderling::cpu
