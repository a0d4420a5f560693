#pragma once

#include "backends/vulkan/kernel.h"

namespace sanderling::vulkan {

/// Refuses a node that has no shader for its operator or types, or whose weights are too large.
Kernel choose_kernel(const Node& node, const Target& target);

/// The kernel's schedule, unless a tensor is beyond the device's limits.
Schedule schedule_within(const Limits& limits, const Kernel& kernel, const StepShapes& shapes);

/// A constant operand's words.
Kernel::Packing pack_plainly(const Value& constant);

}  // namespace sanderling::vulkan
