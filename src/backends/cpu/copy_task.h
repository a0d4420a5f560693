#pragma once

#include <vector>

#include "backends/step.h"
#include "kernels/instruction_set.h"
#include "ops/movement.h"

namespace sanderling::cpu {

/// Copies a view of one operand to a view of the output that has the same shape.
struct Copy {
  static constexpr int kFiller = -1;
  int operand;  ///< Or kFiller.
  ops::StridedView from;
  Integers output_strides;
  std::int64_t output_offset = 0;
};

/// A task for copies that together write each element of the output once. `filler` is one element,
/// of 1, 2, 4 or 8 bytes like the output's. In a run, a null operand is one already in its place.
Task copy_task(const std::vector<Copy>& copies, const Tensor& filler, kernels::InstructionSet set,
               const StepShapes& shapes);

}  // namespace sanderling::cpu
