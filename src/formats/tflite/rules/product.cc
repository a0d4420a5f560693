// Convolutions and matrix products.
#include <algorithm>
#include <cmath>

#include "formats/tflite/rules/window.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace sanderling::tflite {
namespace {

Value* read_weights(const Operator& op) {
  Value* weights = op.input(1);
  // TFLite quantises the input of such an operator during the run, so floats would not match it.
  support(!is_float(op.input(0)->dtype()) || is_float(weights->dtype()),
          "dynamic-range quantisation: a float input with {} weights", to_string(weights->dtype()));
  return weights;
}

/// The sum takes a bias in units of input scale times weight scale, whatever its own scale says.
/// Like TFLite, this allows the two to differ by a small part of a step of the result.
void check_bias_scales(const Quantization& bias, const Encoding& input, const Quantization& weights,
                       const Encoding& result) {
  constexpr double kSteps = 0.02;
  for (std::size_t i = 0; i < std::max(bias.scales.size(), weights.scales.size()); ++i) {
    const double given = bias.scales[i % bias.scales.size()];
    const double expected = double{input.scale()} * weights.scales[i % weights.scales.size()];
    support(std::abs(given - expected) <= kSteps * result.scale(),
            "a bias whose scale is not the input's times the weights'");
  }
  support(std::ranges::count(bias.zero_points, 0) == std::ssize(bias.zero_points),
          "a bias with a zero point");
}

/// Null if left out.
Value* read_bias(const Operator& op) {
  if (!op.has_input(2)) return nullptr;
  const Encoding& input = op.input(0)->encoding();
  const auto& weights = op.input(1)->encoding().quantization;
  const auto& bias = op.input(2)->encoding().quantization;
  if (bias && weights && input.is_per_tensor() && op.result().is_per_tensor()) {
    check_bias_scales(*bias, input, *weights, op.result());
  }
  return formats::flatten(op.builder(), op.plain_input(2));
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
  return op.activate(op.add(conv, {x, weights, read_bias(op)}), options.activation());
}

Results conv(Operator& op) { return convolve<schema::ConvOptions>(op, ops::kOhwi); }
Results depthwise(Operator& op) { return convolve<schema::DepthwiseOptions>(op, ops::kIhwo); }

Results fully_connected(Operator& op) {
  const auto& options = op.options<schema::FullyConnectedOptions>();
  support(options.weights_format() == 0, "shuffled weights");
  support(length(options.quantization_spec()) == 0, "a quantisation specification");
  Value* x = op.input(0);
  Value* weights = read_weights(op);
  formats::require_rank(weights, 2, "weights");
  const std::int64_t depth = formats::fixed_size(weights, 1, "weights");
  const bool is_ready =
      options.keep_rank() ? x->rank() >= 2 : x->rank() == 2 && x->shape()[1] == depth;
  Value* rows = is_ready ? x : ops::reshape(op.builder(), x, {-1, depth});
  Value* y = op.add(ops::MatMul{.transpose_b = true}, {rows, weights, read_bias(op)});
  y = op.activate(y, options.activation());
  return options.keep_rank() && !is_ready ? ops::squeeze(op.builder(), y, {0}) : y;
}

Results batch_matmul(Operator& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  Value* a = op.input(0);
  if (options.transpose_a()) a = formats::transpose_matrix(op.builder(), a);
  return op.add(ops::MatMul{options.transpose_b()}, {a, read_weights(op)});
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
