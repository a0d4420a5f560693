#pragma once

#include <array>
#include <vector>

#include "graph/builder.h"
#include "ops/recurrence.h"

namespace sanderling::formats {

/// Indexed by ops::Recurrence::Operand.
using RecurrenceOperands = std::array<Value*, ops::Recurrence::kOperandCount>;

/// Gives the outputs of the recurrence. One step of an ordinary cell, as streaming models take, is
/// written out in tuned operators.
std::vector<Value*> recur(Builder& builder, const ops::Recurrence& recurrence,
                          const RecurrenceOperands& operands);

}  // namespace sanderling::formats
