#include <limits>

#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;
using formats::with_number;

template <UnaryFunction Function>
Results unary(Operator& op) {
  return formats::unary(op.builder(), Function, op.input(0));
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  return ops::binary(op.builder(), Function, op.input(0), op.input(1));
}

template <BinaryFunction Function>
Results variadic(Operator& op) {
  return formats::combine(op.builder(), Function, op.inputs());
}

Value* with_parameters(Operator& op, UnaryFunction function, float alpha, float beta = 0) {
  return op.builder().add(ops::Unary{function, alpha, beta}, {op.input(0)});
}

Results mean(Operator& op) {
  Value* sum = formats::combine(op.builder(), kAdd, op.inputs());
  return with_number(op.builder(), kDivide, sum, op.input_count());
}

Results power(Operator& op) {
  Value* base = op.input(0);
  return ops::binary(op.builder(), kPower, base,
                     formats::cast(op.builder(), op.input(1), base->dtype()));
}

Results relu(Operator& op) {
  return with_parameters(op, kClamp, 0, std::numeric_limits<float>::infinity());
}

/// The bound's value if it is left out or is a float32 constant.
std::optional<float> fixed_bound(const Value* bound, float fallback) {
  if (bound == nullptr) return fallback;
  const Tensor* data = bound->constant();
  if (data == nullptr || data->dtype() != DType::kFloat32 || data->size() != 1) return std::nullopt;
  return load_unaligned<float>(data->bytes().data());
}

Results clip(Operator& op) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (op.opset() < 11) {
    return with_parameters(op, kClamp, op.real("min", -kLargest), op.real("max", kLargest));
  }
  Value* x = op.input(0);
  Value* lower = op.optional_input(1);
  Value* upper = op.optional_input(2);
  const std::optional<float> lowest = fixed_bound(lower, -kLargest);
  const std::optional<float> highest = fixed_bound(upper, kLargest);
  if (x->dtype() == DType::kFloat32 && lowest && highest) {
    return with_parameters(op, kClamp, *lowest, *highest);
  }
  Builder& builder = op.builder();
  if (lower != nullptr) x = ops::binary(builder, kMaximum, x, ops::reshape(builder, lower, {}));
  if (upper != nullptr) x = ops::binary(builder, kMinimum, x, ops::reshape(builder, upper, {}));
  return x;
}

Results elu(Operator& op) { return with_parameters(op, kElu, op.real("alpha", 1)); }

Results selu(Operator& op) {
  Value* unscaled = with_parameters(op, kElu, op.real("alpha", 1.6732632F));
  return with_number(op.builder(), kMultiply, unscaled, op.real("gamma", 1.050701F));
}

Results leaky_relu(Operator& op) {
  return with_parameters(op, kLeakyRelu, op.real("alpha", 0.01F));
}

Results hard_sigmoid(Operator& op) {
  return with_parameters(op, kHardSigmoid, op.real("alpha", 0.2F), op.real("beta", 0.5F));
}

Results gelu(Operator& op) {
  const auto form = op.choice<UnaryFunction>("approximate", {{"none", kGelu}, {"tanh", kGeluTanh}});
  return formats::unary(op.builder(), form, op.input(0));
}

Results swish(Operator& op) {
  support(op.real("alpha", 1) == 1, "an alpha other than 1");
  return unary<kSwish>(op);
}

constexpr Rule kRules[] = {
    {"Abs", unary<kAbs>},
    {"Add", binary<kAdd>},
    {"Ceil", unary<kCeil>},
    {"Clip", clip},
    {"Cos", unary<kCos>},
    {"Div", binary<kDivide>},
    {"Elu", elu},
    {"Erf", unary<kErf>},
    {"Exp", unary<kExp>},
    {"Floor", unary<kFloor>},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", unary<kHardSwish>},
    {"LeakyRelu", leaky_relu},
    {"Log", unary<kLog>},
    {"Max", variadic<kMaximum>},
    {"Mean", mean},
    {"Min", variadic<kMinimum>},
    {"Mul", binary<kMultiply>},
    {"Neg", unary<kNegate>},
    {"Pow", power},
    {"PRelu", binary<kPrelu>},
    {"Reciprocal", unary<kReciprocal>},
    {"Relu", relu},
    {"Round", unary<kRound>},
    {"Selu", selu},
    {"Sigmoid", unary<kSigmoid>},
    {"Sin", unary<kSin>},
    {"Sqrt", unary<kSqrt>},
    {"Sub", binary<kSubtract>},
    {"Sum", variadic<kAdd>},
    {"Swish", swish},
    {"Tanh", unary<kTanh>},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::onnx
