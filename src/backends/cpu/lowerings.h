/// One function for each operator that has tuned kernels. Each gives an empty Step for a node that
/// it does not cover, which then runs on its reference. The instruction set is never kNone.
#pragma once

#include "backends/cpu/lower.h"

namespace sanderling::cpu {

Step lower_attention(const Node& node, const Target& target);
Step lower_best_classes(const Node& node, const Target& target);
Step lower_binary(const Node& node, const Target& target);
Step lower_compare(const Node& node, const Target& target);
Step lower_concat(const Node& node, const Target& target);
Step lower_conv(const Node& node, const Target& target);
/// Cast, Quantize, Dequantize and FlipSign.
Step lower_conversion(const Node& node, const Target& target);
/// For a Conv with a group for each channel.
Step lower_depthwise(const Node& node, const Target& target);
/// For a MatMul whose second operand is known only in a run.
Step lower_dynamic_matmul(const Node& node, const Target& target);
Step lower_expand(const Node& node, const Target& target);
Step lower_find_extreme(const Node& node, const Target& target);
Step lower_gather(const Node& node, const Target& target);
Step lower_map_pixels(const Node& node, const Target& target);
Step lower_matmul(const Node& node, const Target& target);
Step lower_norm(const Node& node, const Target& target);
Step lower_pad(const Node& node, const Target& target);
/// These three take types and functions that the SIMD kernels lack.
Step lower_plain_binary(const Node& node, const Target& target);
Step lower_plain_cast(const Node& node, const Target& target);
Step lower_plain_unary(const Node& node, const Target& target);
Step lower_pool(const Node& node, const Target& target);
Step lower_quantize_by_range(const Node& node, const Target& target);
Step lower_recurrence(const Node& node, const Target& target);
Step lower_reduce(const Node& node, const Target& target);
/// For a Resize that repeats each element a whole number of times.
Step lower_repeating_resize(const Node& node, const Target& target);
Step lower_resize(const Node& node, const Target& target);
Step lower_resize_image(const Node& node, const Target& target);
Step lower_scale_sums(const Node& node, const Target& target);
Step lower_select(const Node& node, const Target& target);
Step lower_slice(const Node& node, const Target& target);
Step lower_softmax(const Node& node, const Target& target);
Step lower_top_k(const Node& node, const Target& target);
Step lower_transpose(const Node& node, const Target& target);
Step lower_unary(const Node& node, const Target& target);
/// For a float Conv of 3 by 3, with stride 1 and enough channels.
Step lower_winograd(const Node& node, const Target& target);

}  // namespace sanderling::cpu
