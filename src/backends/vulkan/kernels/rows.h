/// Work along one axis of a tensor, for the shaders that include rows.glsl.
#pragma once

#include "backends/vulkan/kernel.h"
#include "ops/indexing.h"
#include "ops/reduce.h"

namespace sanderling::vulkan {

/// `places` are the output and the input. See Attention for `zeroes_nan`.
Dispatch dispatch_softmax(const Limits& limits, std::vector<int> places,
                          const ops::AxisSplit& split, float beta, bool zeroes_nan);

/// Reduces operand 0 into the result.
Schedule schedule_reduction(const Limits& limits, ops::Reduce::Function function,
                            const Shape& input, const std::vector<bool>& reduced);

}  // namespace sanderling::vulkan
