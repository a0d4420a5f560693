#include <limits>

#include "formats/onnx/rules.h"
#include "formats/precision.h"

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

/// The exponent may have another type. It is computed in one that holds both.
Results power(Operator& op) {
  Builder& builder = op.builder();
  Value* base = op.input(0);
  Value* exponent = op.input(1);
  const DType dtype = base->dtype();
  if (exponent->dtype() != dtype) {
    base = is_float(dtype)
               ? formats::widen_float(builder, base)
               : formats::cast(builder, base,
                               is_float(exponent->dtype()) ? DType::kFloat64 : DType::kInt64);
    exponent = formats::cast(builder, exponent, base->dtype());
  }
  return formats::cast(builder, ops::binary(builder, kPower, base, exponent), dtype);
}

/// The node that computed x, if x exists and the node applies this function.
template <typename Attributes>
const Node* computed_by(const Value* x, typename Attributes::Function function) {
  const Attributes* attributes = x && x->producer ? x->producer->op.as<Attributes>() : nullptr;
  return attributes && attributes->function == function ? x->producer : nullptr;
}

/// A log-softmax that is written out, with log(sum(exp(x - max(x)))), is as precise as LogSoftmax.
Results logarithm(Operator& op) {
  const auto operand = [](const Node* node, int index) {
    return node ? node->input(index) : nullptr;
  };
  const Node* sum = computed_by<ops::Reduce>(op.input(0), ReduceFunction::kSum);
  const Node* exponential = computed_by<ops::Unary>(operand(sum, 0), kExp);
  const Node* shift = computed_by<ops::Binary>(operand(exponential, 0), kSubtract);
  const Node* greatest = computed_by<ops::Reduce>(operand(shift, 1), ReduceFunction::kMaximum);
  const bool is_log_softmax = greatest && greatest->input(0) == shift->input(0) &&
                              greatest->op.as<ops::Reduce>()->keep_dims &&
                              sum->input(1)->constant() &&
                              sum->input(1)->fact.contents == greatest->input(1)->fact.contents;
  if (!is_log_softmax) return unary<kLog>(op);
  return formats::log_sum_exp_of_shifted(op.builder(), shift->output(), sum->input(1),
                                         sum->op.as<ops::Reduce>()->keep_dims);
}

Results modulo(Operator& op) {
  return op.flag("fmod") ? binary<kRemainder>(op) : binary<kModulo>(op);
}

/// For the functions of real numbers that ONNX also defines on integers.
Value* through_reals(Operator& op, const ops::Unary& function) {
  Builder& builder = op.builder();
  Value* y = builder.add(function, {formats::as_real(builder, op.input(0))});
  return formats::cast(builder, y, op.input(0)->dtype());
}

Results error_function(Operator& op) { return through_reals(op, {kErf}); }

Results shrink(Operator& op) {
  return through_reals(op, {kShrink, op.real("lambd", 0.5F), op.real("bias", 0)});
}

Results celu(Operator& op) { return with_parameters(op, kCelu, op.real("alpha", 1)); }

Results thresholded_relu(Operator& op) {
  return with_parameters(op, kThresholdedRelu, op.real("alpha", 1));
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

Value* gelu(Operator& op, Value* x) {
  const auto form = op.choice<UnaryFunction>("approximate", {{"none", kGelu}, {"tanh", kGeluTanh}});
  return formats::unary(op.builder(), form, x);
}

Value* swish(Operator& op, Value* x) {
  Builder& builder = op.builder();
  const float alpha = op.real("alpha", 1);
  if (alpha == 1) return formats::unary(builder, kSwish, x);
  Value* gate = formats::unary(builder, kSigmoid, with_number(builder, kMultiply, x, alpha));
  return ops::binary(builder, kMultiply, x, gate);
}

using ActivationRule = Value* (*)(Operator& op, Value* x);

template <ActivationRule Activate>
Results activation(Operator& op) {
  return Activate(op, op.input(0));
}

template <ActivationRule Activate>
Results gated(Operator& op) {
  Builder& builder = op.builder();
  Value* gate = op.input(0);
  require(may_be_equal(gate->shape(), op.input(1)->shape()), "the inputs' shapes differ");
  Value* y = ops::binary(builder, kMultiply, Activate(op, formats::widen_float(builder, gate)),
                         formats::widen_float(builder, op.input(1)));
  return formats::cast(builder, y, gate->dtype());
}

constexpr Rule kRules[] = {
    {"Abs", unary<kAbs>},
    {"Acos", unary<kAcos>},
    {"Acosh", unary<kAcosh>},
    {"Add", binary<kAdd>},
    {"Asin", unary<kAsin>},
    {"Asinh", unary<kAsinh>},
    {"Atan", unary<kAtan>},
    {"Atanh", unary<kAtanh>},
    {"Ceil", unary<kCeil>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", unary<kCos>},
    {"Cosh", unary<kCosh>},
    {"Div", binary<kDivide>},
    {"Elu", elu},
    {"Erf", error_function},
    {"Exp", unary<kExp>},
    {"Expm1", unary<kExpm1>},
    {"Floor", unary<kFloor>},
    {"GeGLU", gated<gelu>},
    {"Gelu", activation<gelu>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", unary<kHardSwish>},
    {"LeakyRelu", leaky_relu},
    {"Log", logarithm},
    {"Log1p", unary<kLog1p>},
    {"Max", variadic<kMaximum>},
    {"Mean", mean},
    {"Min", variadic<kMinimum>},
    {"Mish", unary<kMish>},
    {"Mod", modulo},
    {"Mul", binary<kMultiply>},
    {"Neg", unary<kNegate>},
    {"Pow", power},
    {"PRelu", binary<kPrelu>},
    {"Reciprocal", unary<kReciprocal>},
    {"Relu", relu},
    {"Round", unary<kRound>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", unary<kSigmoid>},
    {"Sign", unary<kSign>},
    {"Sin", unary<kSin>},
    {"Sinh", unary<kSinh>},
    {"Softplus", unary<kSoftplus>},
    {"Softsign", unary<kSoftsign>},
    {"Sqrt", unary<kSqrt>},
    {"Sub", binary<kSubtract>},
    {"Sum", variadic<kAdd>},
    {"SwiGLU", gated<swish>},
    {"Swish", activation<swish>},
    {"Tan", unary<kTan>},
    {"Tanh", unary<kTanh>},
    {"ThresholdedRelu", thresholded_relu},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::onnx
