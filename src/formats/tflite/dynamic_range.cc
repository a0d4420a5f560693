#include "formats/tflite/dynamic_range.h"

#include <algorithm>
#include <limits>

#include "formats/decompose.h"
#include "formats/integer_product.h"
#include "formats/refusals.h"
#include "ops/cast.h"
#include "ops/quantize.h"

namespace sanderling::tflite {
namespace {

using Arithmetic = ops::Binary::Function;
using Extreme = ops::Reduce::Function;

/// The parameters keep the axes of x.
struct RangedBytes {
  Value* stored;  ///< int8 with a scale of 1.
  Value* scale;
  Value* zero_point = nullptr;  ///< float32, or null for 0.
};

/// Zeros stay zeros under any scale, so an empty range may count as a tiny one.
Value* above_zero(Builder& builder, Value* range) {
  return ops::clamp(builder, range, 1e-30F, std::numeric_limits<float>::infinity());
}

Value* to_signed_bytes(Builder& builder, Value* steps) {
  return ops::quantize(builder, steps, formats::unit_encoding(DType::kInt8));
}

RangedBytes quantize_symmetric(Builder& builder, Value* x, const Integers& axes) {
  constexpr double kSteps = 127;
  Value* magnitudes = formats::unary(builder, ops::Unary::Function::kAbs, x);
  Value* range = above_zero(builder, formats::reduce(builder, Extreme::kMaximum, magnitudes, axes));
  Value* inverse =
      ops::binary(builder, Arithmetic::kDivide, ops::scalar(builder, kSteps, {}), range);
  return {to_signed_bytes(builder, ops::binary(builder, Arithmetic::kMultiply, x, inverse)),
          formats::with_number(builder, Arithmetic::kDivide, range, kSteps)};
}

RangedBytes quantize_asymmetric(Builder& builder, Value* x, const Integers& axes) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto apply = [&](Arithmetic function, Value* a, Value* b) {
    return ops::binary(builder, function, a, b);
  };
  const auto number = [&](double value) { return ops::scalar(builder, value, {}); };
  const auto extreme = [&](Extreme which) { return formats::reduce(builder, which, x, axes); };
  Value* lowest = ops::clamp(builder, extreme(Extreme::kMinimum), -kInfinity, 0);
  Value* highest = ops::clamp(builder, extreme(Extreme::kMaximum), 0, kInfinity);
  Value* range = above_zero(builder, apply(Arithmetic::kSubtract, highest, lowest));
  Value* scale = apply(Arithmetic::kDivide, range, number(255));
  Value* zero_point = formats::unary(
      builder, ops::Unary::Function::kRound,
      apply(Arithmetic::kSubtract, number(-128), apply(Arithmetic::kDivide, lowest, scale)));
  Value* steps = apply(Arithmetic::kMultiply, x, apply(Arithmetic::kDivide, number(1), scale));
  return {to_signed_bytes(builder, apply(Arithmetic::kAdd, steps, zero_point)), scale, zero_point};
}

RangedBytes quantize_by_range(Builder& builder, Value* x, const Integers& axes, bool asymmetric) {
  return (asymmetric ? quantize_asymmetric : quantize_symmetric)(builder, x, axes);
}

/// Old files keep signed weights in a uint8 tensor, whose zero point is then 0.
Value* signed_weights(Builder& builder, Value* weights) {
  const Encoding encoding = weights->encoding();
  if (encoding.dtype != DType::kUInt8 || !encoding.is_per_tensor() || encoding.zero_point() != 0) {
    return weights;
  }
  Value* plain = ops::reinterpret(builder, weights, nullptr);
  return ops::reinterpret(builder, builder.add(ops::BitCast{DType::kInt8}, {plain}),
                          encoding.quantization);
}

/// Whether integer sums can come before the weights' scales.
bool has_channel_bytes(const Value* weights, int channel_axis) {
  const Quantization& quantization = *weights->encoding().quantization;
  return is_8_bit(weights->dtype()) &&
         (weights->encoding().is_per_tensor() ||
          (quantization.axis == channel_axis && quantization.block_size == 0));
}

Value* scale_and_shift(Builder& builder, Value* y, Value* scale, Value* bias) {
  y = ops::binary(builder, Arithmetic::kMultiply, y, scale);
  return bias == nullptr ? y : ops::binary(builder, Arithmetic::kAdd, y, bias);
}

Value* from_integer_sums(Builder& builder, Value* sums, const RangedBytes& x, const Value* weights,
                         Value* bias) {
  const std::vector<float>& scales = weights->encoding().quantization->scales;
  Value* units = ops::binary(builder, Arithmetic::kMultiply, x.scale,
                             builder.constant(make_tensor(scales, {std::ssize(scales)})));
  return scale_and_shift(builder, formats::cast(builder, sums, DType::kFloat32), units, bias);
}

/// A float product of x's steps and the weights' real values, which suits any weights.
Value* multiply_steps(Builder& builder, Op product, const RangedBytes& x, Value* weights,
                      Value* bias) {
  Value* steps = builder.add(ops::Dequantize{}, {x.stored});
  if (x.zero_point) steps = ops::binary(builder, Arithmetic::kSubtract, steps, x.zero_point);
  return scale_and_shift(builder, builder.add(std::move(product), {steps, weights}), x.scale, bias);
}

}  // namespace

bool is_dynamic_range(const Value* x, const Value* weights) {
  return x->dtype() == DType::kFloat32 && weights->type().is_quantized();
}

Value* dynamic_range_matmul(Builder& builder, const ops::MatMul& matmul, Value* x, Value* weights,
                            Value* bias, bool asymmetric) {
  weights = signed_weights(builder, weights);
  const RangedBytes rows = quantize_by_range(builder, x, {-1}, asymmetric);
  if (!has_channel_bytes(weights, weights->rank() - (matmul.transpose_b ? 2 : 1))) {
    return multiply_steps(builder, matmul, rows, weights, bias);
  }
  Value* sums = formats::integer_matmul(builder, matmul, {rows.stored, rows.zero_point}, {weights});
  return from_integer_sums(builder, sums, rows, weights, bias);
}

Value* dynamic_range_conv(Builder& builder, ops::Conv conv, Value* x, Value* weights, Value* bias,
                          bool asymmetric) {
  weights = signed_weights(builder, weights);
  const Integers axes = {1, 2, 3};
  // A depthwise convolution has too few taps for integers to be quicker.
  if (conv.groups > 1 || !has_channel_bytes(weights, conv.weight_axes.output)) {
    return multiply_steps(builder, conv, quantize_by_range(builder, x, axes, asymmetric), weights,
                          bias);
  }
  if (asymmetric) x = formats::pad_for_window(builder, conv.window, x);
  const RangedBytes images = quantize_by_range(builder, x, axes, asymmetric);
  Value* sums = formats::integer_conv(builder, conv, {images.stored, images.zero_point}, {weights});
  return from_integer_sums(builder, sums, images, weights, bias);
}

}  // namespace sanderling::tflite
