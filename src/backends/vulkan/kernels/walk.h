#pragma once

#include <span>

#include "backends/vulkan/kernel.h"
#include "ops/movement.h"

namespace sanderling::vulkan {

/// A Dispatch with a thread for each element of a shape, for a shader that includes walk.glsl.
/// The views have that shape. There are up to three operands.
Dispatch dispatch_walk(Specialization specialization, std::vector<int> places,
                       std::span<const ops::StridedView> operands, const ops::StridedView& output);

ops::StridedView dense_view(const Shape& shape);

/// The same for a node's whole result, from operands that broadcast to it.
Schedule schedule_broadcast(Specialization specialization, const std::vector<int>& operands,
                            const StepShapes& shapes);

}  // namespace sanderling::vulkan
