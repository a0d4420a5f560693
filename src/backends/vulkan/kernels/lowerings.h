/// For each operator, the Kernel of a node whose types a device holds. Each may refuse.
#pragma once

#include "backends/vulkan/kernel.h"

namespace sanderling::vulkan {

Kernel lower_attention(const Node& node, const Target& target);
Kernel lower_binary(const Node& node, const Target& target);
Kernel lower_cast(const Node& node, const Target& target);
Kernel lower_compare(const Node& node, const Target& target);
Kernel lower_concat(const Node& node, const Target& target);
Kernel lower_conv(const Node& node, const Target& target);
Kernel lower_expand(const Node& node, const Target& target);
Kernel lower_gather(const Node& node, const Target& target);
Kernel lower_matmul(const Node& node, const Target& target);
Kernel lower_norm(const Node& node, const Target& target);
Kernel lower_pad(const Node& node, const Target& target);
Kernel lower_pool(const Node& node, const Target& target);
Kernel lower_reduce(const Node& node, const Target& target);
Kernel lower_resize(const Node& node, const Target& target);
Kernel lower_select(const Node& node, const Target& target);
Kernel lower_slice(const Node& node, const Target& target);
Kernel lower_softmax(const Node& node, const Target& target);
Kernel lower_transpose(const Node& node, const Target& target);
Kernel lower_unary(const Node& node, const Target& target);

/// The elements of an operand that decides sizes, which binding therefore knows.
Integers list_operand(const StepShapes& shapes, int index);

/// The operands that a node has.
std::vector<int> present_operands(const Node& node);

}  // namespace sanderling::vulkan
