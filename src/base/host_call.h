#pragma once

#include "base/float_mode.h"
#include "base/memory_budget.h"

namespace sanderling {

/// Hold one while the caller's own code runs inside a run. That code computes with subnormals, and
/// its tensors are not the Session's.
struct HostCall {
  ScopedFloatMode mode{/*flush_subnormals=*/false};
  ScopedBudget budget{nullptr};
};

}  // namespace sanderling
