// QDQ and QOperator forms. ONNX keeps a scale and a zero point in the two inputs after a tensor's.
#include "formats/onnx/rules/shared.h"
#include "graph/elements.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/quantize.h"

namespace sanderling::onnx {
namespace {

const Tensor& constant_parameter(Operator& op, int index) {
  const Tensor* data = op.input(index)->constant();
  support(data != nullptr, "a scale or zero point computed during a run");
  op.budget().charge(data->bytes().size());
  return *data;
}

/// The encoding given by the scale in input `index` and the zero point after it.
Encoding read_encoding(Operator& op, int index, DType dtype, int axis = 0,
                       std::int64_t block_size = 0) {
  const Tensor& scales = constant_parameter(op, index);
  require(is_float(scales.dtype()), "a scale has type {}", to_string(scales.dtype()));
  Quantization quantization{.axis = axis, .block_size = block_size};
  for (const double scale : Reader(scales).reals()) {
    quantization.scales.push_back(static_cast<float>(scale));
  }
  if (op.has_input(index + 1)) {
    const Tensor& zero_points = constant_parameter(op, index + 1);
    require(zero_points.dtype() == dtype, "a tensor of {} has a zero point of {}", to_string(dtype),
            to_string(zero_points.dtype()));
    for (const std::int64_t zero_point : Reader(zero_points).integers()) {
      quantization.zero_points.push_back(static_cast<std::int32_t>(zero_point));
    }
  }
  if (quantization.zero_points.size() <= 1) {
    const std::int32_t shared = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
    quantization.zero_points.assign(scales.size(), shared);
  }
  return Encoding::quantized(dtype, std::move(quantization));
}

/// The encoding of a result, which has one scale, and the type of its zero point or else `dtype`.
Encoding read_result(Operator& op, int index, DType dtype) {
  if (op.has_input(index + 1)) dtype = op.input(index + 1)->dtype();
  Encoding result = read_encoding(op, index, dtype);
  support(result.is_per_tensor(), "a result with more than one scale");
  return result;
}

/// x under the parameters that follow input `index`, which may vary along `axis`.
Value* attach(Operator& op, Value* x, int index, int axis) {
  return ops::reinterpret(op.builder(), x,
                          read_encoding(op, index + 1, x->dtype(), axis).quantization);
}

/// Input `index` under the one scale and zero point that follow it.
Value* operand(Operator& op, int index) {
  support(product(op.input(index + 1)->shape()) == 1, "input {} with more than one scale", index);
  return attach(op, op.encoded_input(index), index, 0);
}

/// The encoding that a QuantizeLinear or a DequantizeLinear gives the integers.
Encoding read_linear_encoding(Operator& op, DType dtype) {
  const bool has_one_scale = product(op.input(1)->shape()) == 1;
  op.ignore({"axis"});
  const int axis = has_one_scale ? 0 : op.axis(op.encoded_input(0)->rank(), 1);
  return read_encoding(op, 1, dtype, axis, op.integer("block_size", 0));
}

DType output_dtype(Operator& op, DType fallback) {
  const std::int64_t data_type = op.integer("output_dtype", 0);
  return data_type == 0 ? fallback : to_dtype(data_type);
}

Results quantize_linear(Operator& op) {
  op.ignore({"saturate"});  // It applies to 8-bit floats alone.
  const std::int64_t precision = op.integer("precision", 0);
  const DType division = precision == 0 ? op.input(1)->dtype() : to_dtype(precision);
  support(division == DType::kFloat32, "dividing by the scale in {}", to_string(division));
  const DType dtype = output_dtype(op, op.has_input(2) ? op.input(2)->dtype() : DType::kUInt8);
  Value* x = formats::cast(op.builder(), op.input(0), DType::kFloat32);
  return ops::quantize(op.builder(), x, read_linear_encoding(op, dtype));
}

Results dequantize_linear(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.encoded_input(0);
  x = ops::reinterpret(builder, x, read_linear_encoding(op, x->dtype()).quantization);
  return formats::cast(builder, builder.add(ops::Dequantize{}, {x}),
                       output_dtype(op, op.input(1)->dtype()));
}

Results conv(Operator& op) {
  Value* x = operand(op, 0);
  Value* weights = attach(op, as_image(op.builder(), op.input(3)), 3, 0);
  return convolve(op, x, weights, op.optional_input(8), read_result(op, 6, x->dtype()));
}

Results matmul(Operator& op) {
  Value* a = operand(op, 0);
  Value* b = op.encoded_input(3);
  support(op.input(4)->rank() <= 1, "scales that vary between matrices");
  return multiply_matrices(op.builder(), a, attach(op, b, 3, b->rank() - 1),
                           read_result(op, 6, a->dtype()));
}

Results gemm(Operator& op) {
  Builder& builder = op.builder();
  support(op.real("alpha", 1) == 1, "an alpha other than 1");
  support(op.has_input(7), "a float result");
  const bool transpose_b = op.flag("transB");
  Value* a = operand(op, 0);
  if (op.flag("transA")) a = formats::transpose_matrix(builder, a);
  formats::require_rank(op.encoded_input(3), 2, "second input");
  Value* b = attach(op, op.encoded_input(3), 3, transpose_b ? 0 : 1);
  Value* bias = op.optional_input(6);
  if (bias != nullptr) {
    support(is_column_bias(bias, b, transpose_b), "a bias that is not one for each column");
    bias = formats::flatten(builder, bias);
  }
  return builder.add(ops::MatMul{transpose_b}, {a, b, bias}, read_result(op, 7, a->dtype()));
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  Value* a = operand(op, 0);
  return op.builder().add(ops::Binary{Function}, {a, operand(op, 3)},
                          read_result(op, 6, a->dtype()));
}

/// The result of an operator with one tensor input.
Encoding unary_result(Operator& op) { return read_result(op, 3, op.encoded_input(0)->dtype()); }

Value* unary(Operator& op, const ops::Unary& function) {
  return op.builder().add(function, {operand(op, 0)}, unary_result(op));
}

Results sigmoid(Operator& op) { return unary(op, {UnaryFunction::kSigmoid}); }

Results leaky_relu(Operator& op) {
  return unary(op, {UnaryFunction::kLeakyRelu, op.real("alpha", 0.01F)});
}

Results quantized_softmax(Operator& op) {
  return softmax(op, op.integer("opset"), operand(op, 0), unary_result(op));
}

Results average_pool(Operator& op) {
  support(!op.flag("channels_last"), "channels_last");
  return pool(op, ops::Pool::Function::kAverage, operand(op, 0), unary_result(op));
}

Results global_average_pool(Operator& op) {
  support(!op.flag("channels_last"), "channels_last");
  return global_pool(op.builder(), ReduceFunction::kMean, operand(op, 0), unary_result(op));
}

Results concat(Operator& op) {
  const Value* first = op.encoded_input(2);
  const Encoding result = read_result(op, 0, first->dtype());
  std::vector<Value*> parts;
  for (int index = 2; index < op.input_count(); index += 3) {
    parts.push_back(ops::quantize(op.builder(), operand(op, index), result));
  }
  return op.builder().add(ops::Concat{op.axis(first->rank())}, parts);
}

constexpr Rule kRules[] = {
    {"DequantizeLinear", dequantize_linear},
    {"QLinearConv", conv},
    {"QLinearMatMul", matmul},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.QGemm", gemm},
    {"com.microsoft.QLinearAdd", binary<BinaryFunction::kAdd>},
    {"com.microsoft.QLinearAveragePool", average_pool},
    {"com.microsoft.QLinearConcat", concat},
    {"com.microsoft.QLinearGlobalAveragePool", global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", leaky_relu},
    {"com.microsoft.QLinearMul", binary<BinaryFunction::kMultiply>},
    {"com.microsoft.QLinearSigmoid", sigmoid},
    {"com.microsoft.QLinearSoftmax", quantized_softmax},
    {"com.microsoft.QuantizeLinear", quantize_linear},
};

}  // namespace

std::span<const Rule> quantized_rules() { return kRules; }

}  // namespace sanderling::onnx
