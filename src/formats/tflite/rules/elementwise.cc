#include <algorithm>
#include <limits>

#include "formats/tflite/rules.h"
#include "ops/along_axis.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;

Value* apply(const Operator& op, const ops::Unary& function) {
  return op.add(function, {op.input(0)});
}

Value* apply(const Operator& op, BinaryFunction function) {
  return op.add(ops::Binary{function}, {op.input(0), op.input(1)});
}

template <UnaryFunction Function>
Results unary(Operator& op) {
  return apply(op, {Function});
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  return apply(op, Function);
}

template <BinaryFunction Function, typename Options>
Results activated(Operator& op) {
  return op.activate(apply(op, Function), op.options<Options>().activation());
}

template <int Lowest, int Highest>
Results clamp(Operator& op) {
  return apply(op, {kClamp, Lowest, Highest});
}

Results relu(Operator& op) {
  return apply(op, {kClamp, 0, std::numeric_limits<float>::infinity()});
}

Results elu(Operator& op) { return apply(op, {kElu, 1}); }

Results leaky_relu(Operator& op) {
  return apply(op, {kLeakyRelu, op.options<schema::LeakyReluOptions>().alpha()});
}

Results gelu(Operator& op) {
  return apply(op, {op.options<schema::GeluOptions>().approximate() ? kGeluTanh : kGelu});
}

Results square(Operator& op) { return op.add(ops::Binary{kMultiply}, {op.input(0), op.input(0)}); }

Results squared_difference(Operator& op) {
  Value* difference = ops::binary(op.builder(), kSubtract, op.real_input(0), op.real_input(1));
  return op.encode(ops::binary(op.builder(), kMultiply, difference, difference));
}

Results add_all(Operator& op) {
  std::vector<Value*> terms(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) terms[i] = op.real_input(i);
  return op.encode(formats::combine(op.builder(), kAdd, terms));
}

/// LiteRT applies these to the stored integers, whatever their scales.
template <BinaryFunction Function>
Results on_stored(Operator& op) {
  Value* y = ops::binary(op.builder(), Function, op.plain_input(0), op.plain_input(1));
  return ops::reinterpret(op.builder(), y, op.result().quantization);
}

/// The stored integers are zero, whatever the zero point.
Results zeros_like(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* zero = builder.constant(Tensor(x->dtype(), {}), op.result().quantization);
  return builder.add(ops::Expand{}, {zero, ops::sizes(builder, x, ops::axis_sizes(x))});
}

Results bucketize(Operator& op) {
  Builder& builder = op.builder();
  const auto* list = op.options<schema::BucketizeOptions>().boundaries();
  require(list != nullptr, "it has no boundaries");
  const std::vector<float> boundaries(list->begin(), list->end());
  require(std::ranges::is_sorted(boundaries), "its boundaries are not in ascending order");
  Value* sorted = builder.constant(make_tensor(boundaries, {std::ssize(boundaries)}));
  return formats::cast(builder, builder.add(ops::Bucketize{}, {op.real_input(0), sorted}),
                       DType::kInt32);
}

Results clamp_between(Operator& op) {
  Value* raised = ops::binary(op.builder(), kMaximum, op.real_input(1), op.real_input(0));
  return op.encode(ops::binary(op.builder(), kMinimum, raised, op.real_input(2)));
}

Results convert(Operator& op) {
  if (op.result().quantization) return op.encode(op.input(0));
  return formats::cast(op.builder(), op.real_input(0), op.result().dtype);
}

/// On booleans, StableHLO's sum is "or" and its product is "and".
template <BinaryFunction Function, BinaryFunction OnBooleans>
Results numeric_or_logical(Operator& op) {
  return apply(op, op.input(0)->dtype() == DType::kBool ? OnBooleans : Function);
}

constexpr Rule kRules[] = {
    {"ABS", unary<kAbs>},
    {"ADD", activated<kAdd, schema::AddOptions>},
    {"ADD_N", add_all},
    {"ATAN2", binary<kAtan2>},
    {"BUCKETIZE", bucketize},
    {"CEIL", unary<kCeil>},
    {"COS", unary<kCos>},
    {"DIV", activated<kDivide, schema::DivideOptions>},
    {"ELU", elu},
    {"EXP", unary<kExp>},
    {"FLOOR", unary<kFloor>},
    {"FLOOR_DIV", on_stored<kFloorDivide>},
    {"FLOOR_MOD", on_stored<kModulo>},
    {"GELU", gelu},
    {"HARD_SWISH", unary<kHardSwish>},
    {"LEAKY_RELU", leaky_relu},
    {"LOG", unary<kLog>},
    {"LOGISTIC", unary<kSigmoid>},
    {"MAXIMUM", binary<kMaximum>},
    {"MINIMUM", binary<kMinimum>},
    {"MUL", activated<kMultiply, schema::MultiplyOptions>},
    {"NEG", unary<kNegate>},
    {"POW", binary<kPower>},
    {"PRELU", binary<kPrelu>},
    {"RELU", relu},
    {"RELU6", clamp<0, 6>},
    {"RELU_0_TO_1", clamp<0, 1>},
    {"RELU_N1_TO_1", clamp<-1, 1>},
    {"ROUND", unary<kRound>},
    {"RSQRT", unary<kRsqrt>},
    {"SIGN", unary<kSign>},
    {"SIN", unary<kSin>},
    {"SQRT", unary<kSqrt>},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", squared_difference},
    {"STABLEHLO_ABS", unary<kAbs>},
    {"STABLEHLO_ADD", numeric_or_logical<kAdd, kBitwiseOr>},
    {"STABLEHLO_CBRT", unary<kCbrt>},
    {"STABLEHLO_CLAMP", clamp_between},
    {"STABLEHLO_CONVERT", convert},
    {"STABLEHLO_COSINE", unary<kCos>},
    {"STABLEHLO_DIVIDE", binary<kDivide>},
    {"STABLEHLO_EXPONENTIAL", unary<kExp>},
    {"STABLEHLO_FLOOR", unary<kFloor>},
    {"STABLEHLO_LOG", unary<kLog>},
    {"STABLEHLO_LOGISTIC", unary<kSigmoid>},
    {"STABLEHLO_MAXIMUM", binary<kMaximum>},
    {"STABLEHLO_MINIMUM", binary<kMinimum>},
    {"STABLEHLO_MULTIPLY", numeric_or_logical<kMultiply, kBitwiseAnd>},
    {"STABLEHLO_NEGATE", unary<kNegate>},
    {"STABLEHLO_POWER", binary<kPower>},
    {"STABLEHLO_REMAINDER", binary<kRemainder>},
    {"STABLEHLO_RSQRT", unary<kRsqrt>},
    {"STABLEHLO_SUBTRACT", binary<kSubtract>},
    {"STABLEHLO_TANH", unary<kTanh>},
    {"SUB", activated<kSubtract, schema::SubtractOptions>},
    {"TANH", unary<kTanh>},
    {"ZEROS_LIKE", zeros_like},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::tflite
