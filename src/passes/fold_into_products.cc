#include <algorithm>
#include <cmath>
#include <span>

#include "base/limits.h"
#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/shapes.h"
#include "passes/widening.h"

namespace sanderling::passes {
namespace {

using namespace ops;
using enum Binary::Function;

// A double while folding; afterwards a bias, or a scale and a zero point.
constexpr std::int64_t kBytesPerChannel = 8;

bool pads_with_zero(const Match<Pad>& pad) {
  if (!pad || pad->mode != Pad::Mode::kConstant) return false;
  const Value* element = pad.input(2);
  if (!element) return true;
  const Encoding& encoding = pad.input()->encoding();
  return element->constant() &&
         Reader(*element->constant(), encoding.quantization.get()).real(0) == 0 &&
         (!encoding.quantization || encoding.scale() > 0);
}

/// conv(pad(x)) = conv(x) with more padding. The input's one transpose may stand between the two.
Value* fold_padding(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  const auto transpose = made_by<Transpose>(sole_use(node.input(0)));
  const auto pad = made_by<Pad>(transpose ? transpose.input() : node.input(0));
  if (!conv || !pads_with_zero(pad)) return nullptr;
  if (conv->window.padding != Window::Padding::kExplicit || conv->window.ceil_mode) return nullptr;
  const std::optional<Integers> pads = constant_list(pad.input(1));
  if (!pads) return nullptr;

  Conv padded = *conv;
  for (int axis = 0; axis < 4; ++axis) {
    const int padded_axis = transpose ? transpose->permutation[axis] : axis;
    const std::int64_t before = (*pads)[padded_axis];
    const std::int64_t after = (*pads)[4 + padded_axis];
    if (before == 0 && after == 0) continue;
    if (axis == 0 || axis == 3 || before < 0 || after < 0) return nullptr;
    WindowAxis& window = padded.window.axes[axis - 1];
    window.pad_before += before;
    window.pad_after += after;
    if (std::max(window.pad_before, window.pad_after) > kMaxWindow) return nullptr;
  }
  Node folded = node;
  folded.op = std::move(padded);
  return rewriter.reapply(folded,
                          transpose ? rewriter.reapply(*transpose.node, pad.input()) : pad.input());
}

/// The first axis of the transpose's result that is flattened into rows of `depth` elements, if the
/// axes before it stay in place.
std::optional<int> first_flattened_axis(const Match<Transpose>& transpose, const Dim& depth) {
  const std::span<const Dim> shape = transpose.input()->shape();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (product(shape.subspan(axis)) == depth) return axis;
    if (transpose->permutation[axis] != axis) break;
  }
  return std::nullopt;
}

/// Reorders a matrix along its depth, from that of a tensor transposed by `permutation` to that of
/// the tensor itself, which has the given shape.
Tensor reorder_depth(const Tensor& matrix, int depth_axis, const Shape& shape,
                     const Permutation& permutation) {
  const Integers strides = permute(strides_of(permute(shape, permutation)), inverse(permutation));
  const AxisSplit split(matrix.shape(), depth_axis);
  Tensor reordered = allocate_tensor(matrix.dtype(), matrix.shape());
  IndexWalk index(shape);
  for (std::int64_t row = 0; row < split.outer * split.length; ++row, index.next()) {
    const std::int64_t source = row - row % split.length + index.offset(strides);
    copy_elements(matrix, source * split.inner, reordered, row * split.inner, split.inner);
  }
  return reordered;
}

/// matmul(flatten(transpose(x)), w) = matmul(flatten(x), w reordered). Beside larger weights the
/// transpose costs nothing to speak of, while reordering them would slow loading.
Value* fold_transpose(Rewriter& rewriter, const Node& node) {
  constexpr std::size_t kMostWeights = 1 << 20;
  const auto transpose = made_by<Transpose>(made_by<Reshape>(node.input(0)).input());
  if (!node.op.as<MatMul>() || !transpose) return nullptr;
  const Value* weights = node.input(1);
  const Tensor* matrix = weights->producer ? nullptr : weights->constant();
  if (!matrix || weights->rank() != 2 || matrix->size() > kMostWeights) return nullptr;
  if (matrix->size() == 0 || !has_whole_channels(node, weights)) return nullptr;
  const int depth_axis = 1 - channel_axis(node);
  const Dim& depth = weights->shape()[depth_axis];
  const std::optional<int> first = first_flattened_axis(transpose, depth);
  if (!first || node.input(0)->shape().back() != depth) return nullptr;
  if (!rewriter.afford(std::ssize(matrix->bytes()))) return nullptr;

  Shape row_shape = to_shape(transpose.input()->shape());
  std::fill_n(row_shape.begin(), *first, 1);
  Node folded = node;
  folded.inputs[0] = reshape_to(rewriter, transpose.input(), node.input(0)->shape());
  folded.inputs[1] =
      rewriter.constant(reorder_depth(*matrix, depth_axis, row_shape, transpose->permutation),
                        weights->encoding().quantization);
  return folded.inputs[0] ? rewriter.add_copy(std::move(folded)) : nullptr;
}

/// The values of a constant that broadcasts to y and varies only along its last axis, one for each
/// channel. Nothing for any other value.
std::optional<std::vector<double>> per_channel(Rewriter& rewriter, const Value* value,
                                               const Value* y) {
  const Dim& channels = y->shape().back();
  if (!value->constant() || value->rank() > y->rank() || !channels.is_constant()) {
    return std::nullopt;
  }
  const Reader reader(*value->constant());
  const bool is_scalar = reader.size() == 1;
  if (!is_scalar && (reader.size() != channels || value->shape().back() != channels))
    return std::nullopt;
  if (!rewriter.afford(channels.value() * kBytesPerChannel)) return std::nullopt;
  return is_scalar ? std::vector(channels.value(), reader.real(0)) : reader.reals();
}

/// A float32 constant that holds `element(i)`. Null if one is not finite, since moving such a
/// number into a sum changes which results are NaN.
template <typename Element>
Value* finite_constant(Rewriter& rewriter, const Shape& shape, const Element& element) {
  Tensor tensor = allocate_tensor(DType::kFloat32, shape);
  Poller poller(rewriter.stop());
  for (std::int64_t i = 0; float& value : tensor.mutable_values<float>()) {
    value = static_cast<float>(element(i++));
    if (!std::isfinite(value)) return nullptr;
    poller.poll();
  }
  return rewriter.constant(std::move(tensor));
}

/// The quantised weights of a float product, with each channel's scale multiplied by a factor. Null
/// for other weights, or unless every scale stays a positive number.
Value* scale_quantized_weights(Rewriter& rewriter, const Node& product,
                               const std::vector<double>& factors) {
  const Value* weights = narrow_constant(product.input(1));
  if (!weights || !weights->type().is_quantized() || !has_whole_channels(product, weights))
    return nullptr;
  const Quantization& before = *weights->encoding().quantization;
  Quantization after{.axis = factors.size() > 1 ? channel_axis(product) : 0};
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const double scale = before.scales[i % before.scales.size()] * factors[i];
    if (!(scale > 1e-30 && scale < 1e30)) return nullptr;
    after.scales.push_back(static_cast<float>(scale));
    after.zero_points.push_back(before.zero_points[i % before.scales.size()]);
  }
  return rewriter.reapply(
      *product.input(1)->producer,
      rewriter.constant(*weights->constant(),
                        std::make_shared<const Quantization>(std::move(after))));
}

/// function(weights, operands), channel by channel. Quantised weights are not worth widening.
Value* scale_weights(Rewriter& rewriter, const Node& product, const Binary& function,
                     const std::vector<double>& operands) {
  const Value* weights = product.input(1);
  if (made_by<Dequantize>(weights) && function.function == kMultiply)
    return scale_quantized_weights(rewriter, product, operands);
  if (weights->producer || !weights->constant() || !is_float(weights->dtype())) return nullptr;
  const Shape& shape = weights->constant()->shape();
  const AxisSplit split(shape, channel_axis(product));
  const Reader reader(*weights->constant());
  if (!rewriter.afford(reader.size() * std::int64_t{sizeof(float)})) return nullptr;
  return finite_constant(rewriter, shape, [&](std::int64_t i) {
    return function.apply(reader.real(i), operands[i / split.inner % split.length]);
  });
}

Value* fold_operand(Rewriter& rewriter, const Binary& function, Value* y, const Value* operand) {
  // A reshape that keeps the channels may stand between, as after a one-dimensional convolution.
  const auto reshape = made_by<Reshape>(sole_use(y));
  const bool keeps_channels = product_of(reshape.input()) && y->rank() > 0 &&
                              reshape.input()->shape().back() == y->shape().back();
  const Node* product = product_of(sole_use(keeps_channels ? reshape.input() : y));
  if (!product || y->dtype() != DType::kFloat32 || !epilogue_of(*product).empty()) return nullptr;
  const Value* old_bias = product->input(2);
  const auto operands = per_channel(rewriter, operand, y);
  const auto biases = old_bias ? per_channel(rewriter, old_bias, y) : std::nullopt;
  if (!operands || (old_bias && !biases)) return nullptr;

  Node folded = *product;
  folded.inputs.resize(3);
  folded.inputs[2] = finite_constant(rewriter, {std::ssize(*operands)}, [&](std::int64_t i) {
    return function.apply(biases ? (*biases)[i] : 0, (*operands)[i]);
  });
  if (function.function == kMultiply || function.function == kDivide) {
    if (!std::ranges::all_of(*operands, [](double x) { return std::isfinite(x); })) return nullptr;
    folded.inputs[1] = scale_weights(rewriter, *product, function, *operands);
  }
  if (!folded.inputs[1] || !folded.inputs[2]) return nullptr;
  Value* result = rewriter.add_copy(std::move(folded));
  return keeps_channels ? rewriter.reapply(*reshape.node, result) : result;
}

/// product(x, w, b) + c = product(x, w, b + c), and product(x, w, b) * c = product(x, w * c, b *
/// c). Batch normalisation is one of each.
Value* fold_arithmetic(Rewriter& rewriter, const Node& node) {
  const auto binary = made_by<Binary>(node.output());
  if (!binary || node.output()->dtype() != DType::kFloat32) return nullptr;
  const auto fold = [&](Value* y, const Value* operand) {
    return fold_operand(rewriter, *binary.attributes, y, operand);
  };
  switch (binary->function) {
    case kAdd:
    case kMultiply: return either_order(binary, fold);
    case kSubtract:
    case kDivide: return fold(node.input(0), node.input(1));
    default: return nullptr;
  }
}

/// depthwise(dequantize(x) * c, w) = depthwise(dequantize(x), w * c), for quantised weights. That
/// is how activations with a scale for each channel come to have one.
Value* fold_input_scales(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  if (!conv || node.input(0)->shape().back() != conv->groups) return nullptr;
  return either_order(made_by(kMultiply, node.input(0)), [&](Value* x, Value* c) -> Value* {
    const auto scales = made_by<Dequantize>(x) ? per_channel(rewriter, c, x) : std::nullopt;
    const Dim& outputs = node.output()->shape().back();
    if (!scales || !outputs.is_constant()) return nullptr;
    if (!rewriter.afford(outputs.value() * kBytesPerChannel)) return nullptr;
    std::vector<double> factors;
    for (const double scale : *scales)
      factors.insert(factors.end(), outputs.value() / conv->groups, scale);
    Node folded = node;
    folded.inputs[0] = x;
    folded.inputs[1] = scale_quantized_weights(rewriter, node, factors);
    return folded.inputs[1] ? rewriter.add_copy(std::move(folded)) : nullptr;
  });
}

}  // namespace

void fold_into_products(Graph& graph, const Stop& stop) {
  rewrite(graph, {fold_padding, fold_transpose, fold_input_scales, fold_arithmetic}, stop);
}

}  // namespace sanderling::passes
