#include "ops/product.h"

namespace sanderling::ops {
namespace {

bool is_16_bit(DType dtype) { return dtype == DType::kInt16 || dtype == DType::kUInt16; }

void check_quantized_product(const InferContext& context, int channel_axis) {
  const Encoding& input = context.input(0).encoding;
  const Encoding& weights = context.input(1).encoding;
  const Encoding result = context.result_encoding();
  const bool is_wide = is_16_bit(input.dtype) && !gives_sums(result);
  context.support((is_8_bit(input.dtype) || is_wide) && input.is_per_tensor(),
                  "a quantised input must be 8- or 16-bit with one scale");
  context.support(gives_sums(result) || (result.is_per_tensor() &&
                                         (is_8_bit(result.dtype) || is_16_bit(result.dtype))),
                  "a quantised input's result must be 8- or 16-bit with one scale");
  context.support(
      weights.quantization && (is_8_bit(weights.dtype) || (is_wide && is_16_bit(weights.dtype))),
      "a quantised input needs 8-bit quantised weights");
  context.support(weights.is_per_tensor() || (weights.quantization->axis == channel_axis &&
                                              weights.quantization->block_size == 0),
                  "the weights need one scale, or one for each output channel");
  if (!context.has_input(2)) return;
  const Encoding& bias = context.input(2).encoding;
  context.require(bias == Encoding{DType::kInt32} || (is_wide && bias == Encoding{DType::kInt64}),
                  "a quantised product's bias must be plain int32");
}

void check_float_product(const InferContext& context) {
  const Type& weights = context.input(1);
  context.support(is_float(context.input(0).dtype()) && is_float(context.result_encoding().dtype),
                  "the input and the result must both be float, or both quantised");
  context.require(is_float(weights.dtype()) || weights.is_quantized(),
                  "the weights are neither float nor quantised");
  context.require(!context.has_input(2) || is_float(context.input(2).dtype()),
                  "a float product's bias must be float");
}

}  // namespace

float requantization_scale(const Encoding& input, const Encoding& weights, const Encoding& result,
                           std::int64_t channel) {
  const float weight_scale = weights.quantization->scales[weights.is_per_tensor() ? 0 : channel];
  return input.scale() * weight_scale / result.scale();
}

void check_product(const InferContext& context, int channel_axis) {
  if (context.input(0).is_quantized()) {
    check_quantized_product(context, channel_axis);
  } else {
    check_float_product(context);
  }
  if (!context.has_input(2)) return;
  const Type& bias = context.input(2);
  context.require(
      bias.rank() == 1 && !provably_differ(bias.shape[0], context.input(1).shape[channel_axis]),
      "the bias must have one element for each output channel");
}

ReferenceProduct::ReferenceProduct(EvalContext& context)
    : input(to_doubles(context, 0)),
      weights(to_doubles(context, 1)),
      context_(context),
      writer_(context.writer()),
      bias_(context.has_input(2) ? to_doubles(context, 2) : Tensor()) {}

Tensor ReferenceProduct::to_doubles(EvalContext& context, int operand) {
  const bool quantized = context.encoding(0).quantization != nullptr;
  const Reader reader = context.reader(operand);
  Tensor doubles = allocate_tensor(DType::kFloat64, context.input(operand).shape());
  const std::span<double> values = doubles.mutable_values<double>();
  for (std::int64_t i = 0; i < reader.size(); ++i) {
    values[i] = quantized ? static_cast<double>(reader.centered(i)) : reader.real(i);
    context.poll();
  }
  return doubles;
}

void ReferenceProduct::store(std::int64_t index, std::int64_t channel, double sum) {
  if (context_.has_input(2)) sum += load_unaligned<double>(bias_.bytes().data(), channel);
  context_.poll();
  if (!context_.encoding(0).quantization) return writer_.set_real(index, sum);
  if (!context_.result_encoding().quantization) {
    return writer_.set_integer(index, static_cast<std::int64_t>(sum));
  }
  const float scale = requantization_scale(context_.encoding(0), context_.encoding(1),
                                           context_.result_encoding(), channel);
  writer_.set_steps(index, static_cast<float>(sum) * scale);
}

}  // namespace sanderling::ops
