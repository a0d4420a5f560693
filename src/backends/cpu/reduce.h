#pragma once

#include <optional>

#include "backends/step.h"
#include "kernels/instruction_set.h"
#include "ops/reduce.h"

namespace sanderling::cpu {

/// A reduction of the middle axis of [outer, length, inner].
struct Reduction {
  ops::Reduce::Function function;
  Encoding input;
  Encoding result;
  kernels::InstructionSet set;

  bool has_kernel() const;
  /// Needs has_kernel(). No size is zero.
  Task task(const std::array<std::int64_t, 3>& sizes, int threads) const;
};

}  // namespace sanderling::cpu
