#include "ops/cost.h"

#include <algorithm>

#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/softmax.h"

namespace sanderling::ops {
namespace {

double size_of(const Dim& dim) { return dim.is_constant() ? static_cast<double>(dim.value()) : 0; }

double taps_of(const Window& window) {
  return static_cast<double>(window.axes[0].size * window.axes[1].size);
}

double product_flops(const Node& node, double depth, const Epilogue& epilogue) {
  return 2 * depth + (node.input(2) ? 1 : 0) + static_cast<double>(epilogue.size());
}

double flops_per_output(const Node& node, std::span<const Fact* const> inputs) {
  constexpr double kSoftmaxFlops = 5;  // Maximum, subtraction, exponential, sum and division.
  if (const auto* conv = node.op.as<Conv>()) {
    const double channels = size_of(inputs[1]->type.shape[conv->weight_axes.input]);
    return product_flops(node, taps_of(conv->window) * channels, conv->epilogue);
  }
  if (const auto* matmul = node.op.as<MatMul>()) {
    return product_flops(node, size_of(inputs[0]->type.shape.back()), matmul->epilogue);
  }
  if (const auto* attention = node.op.as<Attention>()) {
    const Dims keys = permute(inputs[1]->type.shape, attention->orders[1]);
    const double value_size = size_of(inputs[2]->type.shape[attention->orders[2].back()]);
    const double per_key = 2 * (size_of(keys.back()) + value_size) + kSoftmaxFlops;
    return size_of(keys[keys.size() - 2]) * per_key / std::max(value_size, 1.0);
  }
  if (const auto* pool = node.op.as<Pool>()) return taps_of(pool->window);
  if (node.op.as<Softmax>()) return kSoftmaxFlops;
  return node.op.as<Unary>() || node.op.as<Binary>() ? 1 : 0;
}

}  // namespace

std::int64_t count_flops(const Node& node, std::span<const Fact* const> inputs,
                         const Type& output) {
  constexpr double kMost = 0x1p52;
  const double flops = node.op.as<Reduce>()
                           ? size_of(product(inputs[0]->type.shape))
                           : size_of(product(output.shape)) * flops_per_output(node, inputs);
  return static_cast<std::int64_t>(std::min(flops, kMost));
}

}  // namespace sanderling::ops
