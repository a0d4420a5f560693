// Products of 8-bit operands. Those with constant parameters and a quantised result are one node.
// The others are exact sums, and then arithmetic.
#include "formats/onnx/rules/integer_products.h"

#include "formats/integer_product.h"
#include "formats/onnx/rules/shared.h"
#include "formats/onnx/rules/window.h"

namespace sanderling::onnx {
namespace {

using formats::IntegerOperand;

/// x less a zero point, which may be null, or vary along `axis` if x is the weights.
IntegerOperand centered(Operator& op, Value* x, Value* zero_point, std::optional<int> axis = {}) {
  Builder& builder = op.builder();
  require(is_8_bit(x->dtype()), "an operand is {}, not 8-bit", to_string(x->dtype()));
  require(!zero_point || zero_point->dtype() == x->dtype(), "a zero point's type is not {}",
          to_string(x->dtype()));
  Encoding encoding = formats::unit_encoding(x->dtype());
  if (zero_point && zero_point->constant() &&
      (is_single(zero_point) || (axis && zero_point->rank() == 1))) {
    const std::vector<float> ones(zero_point->constant()->size(), 1);
    const Linear linear{builder.constant(make_tensor(ones, {std::ssize(ones)})), zero_point,
                        axis.value_or(0)};
    if (const std::optional<Encoding> fixed = fixed_encoding(op, linear, x->dtype())) {
      return {ops::reinterpret(builder, x, fixed->quantization)};
    }
  }
  return {ops::reinterpret(builder, x, encoding.quantization), zero_point};
}

/// A list of parameters of the left operand has one for each row.
Value* by_row(Builder& builder, Value* parameter) {
  if (parameter == nullptr || parameter->rank() != 1) return parameter;
  return ops::unsqueeze(builder, parameter, {1});
}

Value* times(Builder& builder, Value* a, Value* b) {
  return ops::binary(builder, BinaryFunction::kMultiply, a, b);
}

Value* plus(Builder& builder, Value* x, Value* bias) {
  return bias == nullptr ? x : ops::binary(builder, BinaryFunction::kAdd, x, bias);
}

Value* scaled_sums(Builder& builder, Value* sums, Value* factor) {
  return times(builder, formats::cast(builder, sums, DType::kFloat32),
               formats::cast(builder, factor, DType::kFloat32));
}

/// Stores sums, whose unit is `unit`, in an encoding with one scale.
Value* requantize_sums(Builder& builder, Value* sums, Value* unit, const Linear& result,
                       DType fallback) {
  const auto single = [&](Value* x) { return x ? ops::reshape(builder, x, {}) : nullptr; };
  Value* factor = ops::binary(builder, BinaryFunction::kDivide, unit, single(result.scale));
  return store_steps(builder, scaled_sums(builder, sums, factor), single(result.zero_point),
                     result.zero_point ? result.zero_point->dtype() : fallback);
}

/// The sums of a and b, either of which may be a vector, after `finish`.
template <typename Finish>
Value* multiply_bytes(Operator& op, Value* a, Value* a_zero, Value* b, Value* b_zero,
                      const Finish& finish) {
  Builder& builder = op.builder();
  Integers added_axes;
  if (a->rank() == 1) {
    a = ops::unsqueeze(builder, a, {0});
    added_axes.push_back(-2);
  }
  if (b->rank() == 1) {
    b = ops::unsqueeze(builder, b, {1});
    added_axes.push_back(-1);
  }
  const IntegerOperand left = centered(op, a, by_row(builder, a_zero));
  Value* y =
      finish(formats::integer_matmul(builder, {}, left, centered(op, b, b_zero, b->rank() - 1)));
  return added_axes.empty() ? y : ops::squeeze(builder, y, added_axes);
}

/// The same for a convolution of x, which has its channels first. `finish` sees them last.
template <typename Finish>
Value* convolve_bytes(Operator& op, Value* x, Value* x_zero, Value* weights, Value* weight_zero,
                      const Finish& finish) {
  Builder& builder = op.builder();
  support(x->rank() <= 4, "exact sums over {} spatial axes", x->rank() - 2);
  const auto list = [&](Value* y) { return y ? formats::flatten(builder, y) : nullptr; };
  const formats::Windows windows = read_kernel(op, x, weights);
  const ops::Conv conv{windows.plane(0, windows.axes.size()), ops::kOihw, op.integer("group", 1)};
  const IntegerOperand image = centered(op, to_channels_last(builder, as_image(builder, x)),
                                        x_zero ? ops::reshape(builder, x_zero, {}) : nullptr);
  const IntegerOperand taps = centered(op, as_image(builder, weights), list(weight_zero), 0);
  Value* y = to_channels_first(builder, finish(formats::integer_conv(builder, conv, image, taps)));
  return x->rank() == 3 ? ops::squeeze(builder, y, {2}) : y;
}

Results matmul_integer(Operator& op) {
  return multiply_bytes(op, op.input(0), op.optional_input(2), op.input(1), op.optional_input(3),
                        std::identity());
}

Results conv_integer(Operator& op) {
  return convolve_bytes(op, op.input(0), op.optional_input(2), op.input(1), op.optional_input(3),
                        std::identity());
}

Results matmul_integer_to_float(Operator& op) {
  return multiply_to_float(op, op.input(0), {op.input(2), op.optional_input(4)}, op.input(1),
                           {op.input(3), op.optional_input(5)}, op.optional_input(6));
}

Results dynamic_quantize_matmul(Operator& op) {
  const DynamicBytes a = quantize_dynamically(op.builder(), op.input(0));
  return multiply_to_float(op, a.stored, {a.scale, a.zero_point}, op.input(1), read_linear(op, 2),
                           op.optional_input(4));
}

/// The encodings that let a QLinear product be one node.
struct ProductEncodings {
  Encoding input;
  Encoding weights;
  Encoding result;
};

/// The input is operand 0, and the weights operand 3. The result's scale is operand `result`.
std::optional<ProductEncodings> fixed_encodings(Operator& op, int channel_axis, int result) {
  const DType dtype = op.encoded_input(0)->dtype();
  if (!op.has_input(result) || op.input(4)->rank() > 1) return std::nullopt;
  const Linear last = read_linear(op, result);
  const auto input = fixed_encoding(op, read_linear(op, 1), dtype);
  const auto weights =
      fixed_encoding(op, read_linear(op, 4, channel_axis), op.encoded_input(3)->dtype());
  const auto output = fixed_encoding(op, last, last.zero_point ? last.zero_point->dtype() : dtype);
  if (!input || !weights || !output || !input->is_per_tensor()) return std::nullopt;
  return ProductEncodings{*input, *weights, *output};
}

Value* under(Builder& builder, Value* x, const Encoding& encoding) {
  return ops::reinterpret(builder, x, encoding.quantization);
}

Value* convolve_quantized(Operator& op, Value* x) {
  Builder& builder = op.builder();
  if (const std::optional<ProductEncodings> fixed = fixed_encodings(op, 0, 6)) {
    Value* weights = under(builder, as_image(builder, op.input(3)), fixed->weights);
    return convolve(op, under(builder, x, fixed->input), weights, op.optional_input(8),
                    fixed->result);
  }
  const auto finish = [&](Value* sums) {
    Value* unit = times(builder, ops::reshape(builder, op.input(1), {}),
                        formats::flatten(builder, op.input(4)));
    return requantize_sums(builder, plus(builder, sums, op.optional_input(8)), unit,
                           read_linear(op, 6), x->dtype());
  };
  return convolve_bytes(op, x, op.optional_input(2), op.input(3), op.optional_input(5), finish);
}

Results quantized_conv(Operator& op) {
  Builder& builder = op.builder();
  if (!op.flag("channels_last")) return convolve_quantized(op, op.moved_input(0));
  return to_channels_last(builder,
                          convolve_quantized(op, to_channels_first(builder, op.moved_input(0))));
}

Results quantized_matmul(Operator& op) {
  Builder& builder = op.builder();
  Value* a = op.moved_input(0);
  Value* b = op.moved_input(3);
  if (const auto fixed = fixed_encodings(op, std::max(b->rank() - 1, 0), 6)) {
    return multiply_matrices(builder, under(builder, a, fixed->input),
                             under(builder, b, fixed->weights), fixed->result);
  }
  const auto finish = [&](Value* sums) {
    return requantize_sums(builder, sums, times(builder, by_row(builder, op.input(1)), op.input(4)),
                           read_linear(op, 6), a->dtype());
  };
  return multiply_bytes(op, a, op.optional_input(2), b, op.optional_input(5), finish);
}

Results quantized_gemm(Operator& op) {
  Builder& builder = op.builder();
  const ops::MatMul product{op.flag("transB")};
  const int channel_axis = product.transpose_b ? 0 : 1;
  const float alpha = op.real("alpha", 1);
  Value* a = op.moved_input(0);
  Value* b = op.moved_input(3);
  Value* c = op.optional_input(6);
  formats::require_rank(a, 2, "first input");
  formats::require_rank(b, 2, "second input");
  if (op.flag("transA")) a = formats::transpose_matrix(builder, a);
  const std::optional<ProductEncodings> fixed = fixed_encodings(op, channel_axis, 7);
  if (fixed && alpha == 1 && (c == nullptr || is_column_bias(c, b, product.transpose_b))) {
    return builder.add(product,
                       {under(builder, a, fixed->input), under(builder, b, fixed->weights),
                        c ? formats::flatten(builder, c) : nullptr},
                       fixed->result);
  }
  const IntegerOperand left = centered(op, a, by_row(builder, op.optional_input(2)));
  const IntegerOperand right = centered(op, b, op.optional_input(5), channel_axis);
  Value* sums = plus(builder, formats::integer_matmul(builder, product, left, right), c);
  Value* unit = formats::with_number(builder, BinaryFunction::kMultiply, op.input(1), alpha);
  unit = times(builder, by_row(builder, unit), op.input(4));
  if (!op.has_input(7)) return scaled_sums(builder, sums, unit);
  return requantize_sums(builder, sums, unit, read_linear(op, 7), a->dtype());
}

constexpr Rule kRules[] = {
    {"ConvInteger", conv_integer},
    {"MatMulInteger", matmul_integer},
    {"QLinearConv", quantized_conv},
    {"QLinearMatMul", quantized_matmul},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul},
    {"com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float},
    {"com.microsoft.QGemm", quantized_gemm},
    {"com.microsoft.QLinearConv", quantized_conv},
};

}  // namespace

Value* multiply_to_float(Operator& op, Value* a, const Linear& left, Value* b, const Linear& right,
                         Value* bias) {
  Builder& builder = op.builder();
  const auto finish = [&](Value* sums) {
    Value* unit = times(builder, by_row(builder, left.scale), right.scale);
    require(is_float(unit->dtype()), "a scale has type {}", to_string(unit->dtype()));
    Value* y = formats::cast(builder, scaled_sums(builder, sums, unit), unit->dtype());
    return plus(builder, y, bias);
  };
  return multiply_bytes(op, a, left.zero_point, b, right.zero_point, finish);
}

std::span<const Rule> integer_products_rules() { return kRules; }

}  // namespace sanderling::onnx
