// Convolutions and matrix products.
#include <algorithm>
#include <functional>

#include "base/narrow.h"
#include "formats/tflite/dynamic_range.h"
#include "formats/tflite/rules/window.h"
#include "ops/cast.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace sanderling::tflite {
namespace {

/// Integer kernels take weights of less than a byte as int8.
Value* read_weights(const Operator& op) {
  Value* weights = op.input(1);
  if (!op.input(0)->type().is_quantized() || !is_sub_byte(weights->dtype())) return weights;
  return ops::reinterpret(op.builder(),
                          formats::cast(op.builder(), op.plain_input(1), DType::kInt8),
                          weights->encoding().quantization);
}

/// Null if left out. As in LiteRT, an integer bias joins the sum as it is stored, whatever its own
/// scale says.
Value* read_bias(const Operator& op) {
  return op.has_input(2) ? formats::flatten(op.builder(), op.plain_input(2)) : nullptr;
}

bool has_differing_scales(const Value* weights) {
  const std::vector<float>& scales = weights->encoding().quantization->scales;
  return std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
}

Value* multiply(const Operator& op, const ops::MatMul& matmul, Value* x, Value* weights,
                bool asymmetric) {
  if (!is_dynamic_range(x, weights)) return op.add(matmul, {x, weights, read_bias(op)});
  const bool has_blocks = weights->encoding().quantization->block_size > 0;
  return dynamic_range_matmul(op.builder(), matmul, x, weights, read_bias(op),
                              asymmetric || has_blocks);
}

/// Shuffled weights are int8, in tiles of 4 rows by 16 columns, though the file calls them uint8.
Value* unshuffle(Builder& builder, Value* weights, std::int64_t depth) {
  const std::int64_t rows = formats::fixed_size(weights, 0, "weights");
  const Encoding& encoding = weights->encoding();
  require(encoding.dtype == DType::kUInt8 && encoding.is_per_tensor() && rows % 4 == 0 &&
              depth % 16 == 0,
          "shuffled weights cannot be {}", to_string(weights->type()));
  Value* tiles =
      builder.add(ops::BitCast{DType::kInt8}, {ops::reinterpret(builder, weights, nullptr)});
  Value* matrix =
      formats::regroup(builder, tiles, {rows / 4, depth / 16, 4, 16}, {0, 2, 1, 3}, {rows, depth});
  return ops::reinterpret(builder, matrix,
                          Encoding::quantized(DType::kInt8, encoding.scale(), 0).quantization);
}

/// Both convolutions have their weights' height and width on axes 1 and 2.
template <typename Options>
Value* convolve(const Operator& op, const ops::WeightAxes& axes) {
  const Options& options = op.options<Options>();
  Value* x = op.input(0);
  Value* weights = read_weights(op);
  formats::require_rank(x, 4, "input");
  formats::require_rank(weights, 4, "weights");
  const auto size = [&](int axis) { return formats::fixed_size(weights, axis, "weights"); };
  require(size(axes.input) > 0, "the weights are empty");
  std::int64_t groups = 1;
  if (x->shape()[3].is_constant()) {
    groups = x->shape()[3].value() / size(axes.input);
  } else if constexpr (requires { options.depth_multiplier(); }) {
    groups = size(axes.output) / std::max(options.depth_multiplier(), 1);
  }
  const ops::Conv conv{read_window(options, size(1), size(2)), axes,
                       std::max<std::int64_t>(groups, 1)};
  if (!is_dynamic_range(x, weights)) {
    return op.activate(op.add(conv, {x, weights, read_bias(op)}), options.activation());
  }
  // LiteRT has a symmetric kernel only for a plain convolution with one scale.
  const bool asymmetric = std::is_same_v<Options, schema::DepthwiseOptions> || groups > 1 ||
                          has_differing_scales(weights);
  return op.activate(dynamic_range_conv(op.builder(), conv, x, weights, read_bias(op), asymmetric),
                     options.activation());
}

Results conv(Operator& op) { return convolve<schema::ConvOptions>(op, ops::kOhwi); }
Results depthwise(Operator& op) { return convolve<schema::DepthwiseOptions>(op, ops::kIhwo); }

Results fully_connected(Operator& op) {
  const auto& options = op.options<schema::FullyConnectedOptions>();
  const bool is_shuffled = options.weights_format() == 1;
  support(is_shuffled || options.weights_format() == 0, "weights in format {}",
          options.weights_format());
  support(length(options.quantization_spec()) == 0, "a quantisation specification");
  Value* x = op.input(0);
  Value* weights = read_weights(op);
  formats::require_rank(weights, 2, "weights");
  const std::int64_t depth = formats::fixed_size(weights, 1, "weights");
  if (is_shuffled) weights = unshuffle(op.builder(), weights, depth);
  const bool is_ready =
      options.keep_rank() ? x->rank() >= 2 : x->rank() == 2 && x->shape()[1] == depth;
  Value* rows = is_ready ? x : ops::reshape(op.builder(), x, {-1, depth});
  Value* y = multiply(op, {.transpose_b = true}, rows, weights, options.asymmetric_inputs());
  y = op.activate(y, options.activation());
  if (options.keep_rank() && !is_ready) y = ops::squeeze(op.builder(), y, {0});
  if (!is_shuffled) return y;
  return std::vector{y, x};  // The second is LiteRT's scratch space, which nothing reads.
}

Results batch_matmul(Operator& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  Value* a = op.input(0);
  if (options.transpose_a()) a = formats::transpose_matrix(op.builder(), a);
  return multiply(op, {options.transpose_b()}, a, read_weights(op), options.asymmetric_inputs());
}

constexpr Rule kRules[] = {
    {"BATCH_MATMUL", batch_matmul},
    {"CONV_2D", conv},
    {"DEPTHWISE_CONV_2D", depthwise},
    {"FULLY_CONNECTED", fully_connected},
};

}  // namespace

std::span<const Rule> product_rules() { return kRules; }

}  // namespace sanderling::tflite
