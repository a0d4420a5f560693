// The QLinear operators that are not products. A scale and a zero point follow each tensor.
#include "formats/deferral.h"
#include "formats/logic.h"
#include "formats/onnx/quantization.h"
#include "formats/onnx/rules/shared.h"
#include "formats/onnx/rules/window.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

/// The encoding given by the one scale in input `index` and the zero point after it.
Encoding read_encoding(Operator& op, int index, DType dtype) {
  const Linear linear = read_linear(op, index);
  formats::constant_data(linear.scale, "scale");
  if (linear.zero_point != nullptr) formats::constant_data(linear.zero_point, "zero point");
  const std::optional<Encoding> encoding = fixed_encoding(op, linear, dtype);
  support(encoding && encoding->is_per_tensor(),
          "input {} other than one scale of integers, finite and not negative", index);
  return *encoding;
}

/// The encoding of a result, which has the type of its zero point or else `dtype`.
Encoding read_result(Operator& op, int index, DType dtype) {
  if (op.has_input(index + 1)) dtype = op.input(index + 1)->dtype();
  return read_encoding(op, index, dtype);
}

/// Input `index` under the scale and zero point that follow it.
Value* operand(Operator& op, int index) {
  Value* x = op.encoded_input(index);
  return ops::reinterpret(op.builder(), x, read_encoding(op, index + 1, x->dtype()).quantization);
}

template <BinaryFunction Function>
Results quantized_binary(Operator& op) {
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

Results quantized_leaky_relu(Operator& op) {
  return unary(op, {UnaryFunction::kLeakyRelu, op.real("alpha", 0.01F)});
}

Results quantized_softmax(Operator& op) {
  return softmax(op, op.integer("opset"), operand(op, 0), unary_result(op));
}

/// Applies a function that wants its channels first to input 0.
template <typename Apply>
Value* in_either_layout(Operator& op, const Apply& apply) {
  Builder& builder = op.builder();
  if (!op.flag("channels_last")) return apply(operand(op, 0));
  return to_channels_last(builder, apply(to_channels_first(builder, operand(op, 0))));
}

Results quantized_average_pool(Operator& op) {
  return in_either_layout(
      op, [&](Value* x) { return pool(op, ops::Pool::Function::kAverage, x, unary_result(op)); });
}

Results global_average_pool(Operator& op) {
  return in_either_layout(op, [&](Value* x) {
    return global_pool(op.builder(), ReduceFunction::kMean, x, unary_result(op));
  });
}

Results quantized_mean(Operator& op) {
  Value* x = operand(op, 0);
  Value* axes = ops::integers(op.builder(), op.integers("axes", formats::count_up(0, x->rank())));
  return op.builder().add(ops::Reduce{ReduceFunction::kMean, op.flag("keepdims", true)}, {x, axes},
                          unary_result(op));
}

Results quantized_where(Operator& op) {
  Builder& builder = op.builder();
  const Encoding result = read_result(op, 7, op.encoded_input(1)->dtype());
  Value* chosen = ops::quantize(builder, operand(op, 1), result);
  return formats::select(builder, op.input(0), chosen,
                         ops::quantize(builder, operand(op, 4), result));
}

Results quantized_concat(Operator& op) {
  const Value* first = op.encoded_input(2);
  const Encoding result = read_result(op, 0, first->dtype());
  std::vector<Value*> parts;
  for (int index = 2; index < op.input_count(); index += 3) {
    parts.push_back(ops::quantize(op.builder(), operand(op, index), result));
  }
  return op.builder().add(ops::Concat{op.axis(first->rank())}, parts);
}

constexpr Rule kRules[] = {
    {"com.microsoft.QLinearAdd", quantized_binary<BinaryFunction::kAdd>},
    {"com.microsoft.QLinearAveragePool", quantized_average_pool},
    {"com.microsoft.QLinearConcat", quantized_concat},
    {"com.microsoft.QLinearGlobalAveragePool", global_average_pool},
    {"com.microsoft.QLinearLeakyRelu", quantized_leaky_relu},
    {"com.microsoft.QLinearMul", quantized_binary<BinaryFunction::kMultiply>},
    {"com.microsoft.QLinearReduceMean", quantized_mean},
    {"com.microsoft.QLinearSigmoid", sigmoid},
    {"com.microsoft.QLinearSoftmax", quantized_softmax},
    {"com.microsoft.QLinearWhere", quantized_where},
};

}  // namespace

std::span<const Rule> quantized_rules() { return kRules; }

}  // namespace sanderling::onnx
