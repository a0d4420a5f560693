#include <cmath>
#include <limits>
#include "formats/coreml/rules.h"
#include "formats/logic.h"
#include "formats/norms.h"

namespace sanderling::coreml {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;
using formats::Relation;
using formats::with_number;

template <UnaryFunction Function>
Results unary(Operator& op) {
  return formats::unary(op.builder(), Function, op.input());
}

/// Early programs mix integers and floats.
std::pair<Value*, Value*> in_one_type(Operator& op, std::string_view first,
                                      std::string_view second) {
  Value* a = op.input(first);
  Value* b = op.input(second);
  const DType dtype = is_float(b->dtype()) ? b->dtype() : a->dtype();
  return {formats::cast(op.builder(), a, dtype), formats::cast(op.builder(), b, dtype)};
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  const auto [x, y] = in_one_type(op, "x", "y");
  return ops::binary(op.builder(), Function, x, y);
}

template <Relation Tested>
Results comparison(Operator& op) {
  const auto [x, y] = in_one_type(op, "x", "y");
  return formats::compare(op.builder(), Tested, x, y);
}

Results logical_not(Operator& op) { return formats::logical_not(op.builder(), op.input()); }

Results select(Operator& op) {
  const auto [a, b] = in_one_type(op, "a", "b");
  return formats::select(op.builder(), formats::cast(op.builder(), op.input("cond"), DType::kBool),
                         a, b);
}

/// A cast to float16 does not round.
Results cast(Operator& op) {
  const auto dtype = op.choice<DType>("dtype", {{"fp32", DType::kFloat32},
                                                {"fp16", DType::kFloat32},
                                                {"fp64", DType::kFloat32},
                                                {"int8", DType::kInt8},
                                                {"uint8", DType::kUInt8},
                                                {"int16", DType::kInt16},
                                                {"uint16", DType::kUInt16},
                                                {"int32", DType::kInt32},
                                                {"int64", DType::kInt32},
                                                {"bool", DType::kBool}});
  return formats::cast(op.builder(), op.input(), dtype);
}

/// The input plus the operation's epsilon. That joins a constant which was just added, so that a
/// norm which is written out stays recognisable.
Value* plus_epsilon(Operator& op, float fallback) {
  const float epsilon = op.real("epsilon", fallback);
  Value* x = op.input();
  if (epsilon == 0) return x;
  const auto* sum = x->producer ? x->producer->op.as<ops::Binary>() : nullptr;
  if (!sum || sum->function != kAdd || !x->producer->input(1)->constant() ||
      x->producer->input(1)->rank() > 0 || x->dtype() != DType::kFloat32)
    return with_number(op.builder(), kAdd, x, epsilon);
  const auto added = load_unaligned<float>(x->producer->input(1)->constant()->bytes().data());
  return added > 0 ? with_number(op.builder(), kAdd, x->producer->input(0), added + epsilon)
                   : with_number(op.builder(), kAdd, x, epsilon);
}

Results rsqrt(Operator& op) {
  return formats::unary(op.builder(), kRsqrt, plus_epsilon(op, 1e-12F));
}

Results inverse(Operator& op) {
  return formats::unary(op.builder(), kReciprocal, plus_epsilon(op, 1e-4F));
}

Results logarithm(Operator& op) {
  const float epsilon = op.real("epsilon", std::numeric_limits<float>::denorm_min());
  Value* x = epsilon == 0 ? op.input() : with_number(op.builder(), kAdd, op.input(), epsilon);
  return formats::unary(op.builder(), kLog, x);
}

Results exp2(Operator& op) {
  Builder& builder = op.builder();
  return ops::binary(builder, kPower, ops::scalar(builder, 2, op.input()->encoding()), op.input());
}

Results square(Operator& op) {
  return ops::binary(op.builder(), kMultiply, op.input(), op.input());
}

Results clip(Operator& op) {
  return ops::clamp(op.builder(), op.input(), op.real("alpha"), op.real("beta"));
}

Results threshold(Operator& op) {
  return with_number(op.builder(), kMaximum, op.input(), op.real("alpha"));
}

Results relu(Operator& op) {
  return ops::clamp(op.builder(), op.input(), 0, std::numeric_limits<float>::infinity());
}

Results relu6(Operator& op) { return ops::clamp(op.builder(), op.input(), 0, 6); }

template <UnaryFunction Function>
Results with_alpha(Operator& op) {
  return op.builder().add(ops::Unary{Function, op.real("alpha")}, {op.input()});
}

/// PyTorch's slope gets its float32 value back, so that passes find the hard swish around it.
Results sigmoid_hard(Operator& op) {
  constexpr float kSixthInFloat16 = 0x1.554p-3F;
  const float given = op.real("alpha", 0.2F);
  const float slope = given == kSixthInFloat16 ? 1.0F / 6 : given;
  return op.builder().add(ops::Unary{kHardSigmoid, slope, op.real("beta", 0.5F)}, {op.input()});
}

Results clamped_relu(Operator& op) {
  const float highest = op.real("beta");
  if (op.real("alpha") == 0 && highest >= 0)
    return ops::clamp(op.builder(), op.input(), 0, highest);
  return with_number(op.builder(), kMinimum, with_alpha<kLeakyRelu>(op).values[0], highest);
}

/// Unlike ONNX's, it keeps an element that equals alpha.
Results thresholded_relu(Operator& op) {
  const float below = std::nextafter(op.real("alpha"), -std::numeric_limits<float>::infinity());
  return op.builder().add(ops::Unary{kThresholdedRelu, below}, {op.input()});
}

Results linear_activation(Operator& op) {
  Value* scaled = with_number(op.builder(), kMultiply, op.input(), op.real("alpha"));
  return with_number(op.builder(), kAdd, scaled, op.real("beta", 0));
}

Results scaled_tanh(Operator& op) {
  Builder& builder = op.builder();
  Value* inner = with_number(builder, kMultiply, op.input(), op.real("beta", 1));
  return with_number(builder, kMultiply, formats::unary(builder, kTanh, inner),
                     op.real("alpha", 1));
}

Results prelu(Operator& op) {
  Value* x = op.input();
  return ops::binary(op.builder(), kPrelu, x,
                     formats::along_channels(op.builder(), op.input("alpha"), x));
}

Results softplus_parametric(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  const auto scale = [&](Value* y, std::string_view name) {
    return ops::binary(builder, kMultiply, y, formats::along_channels(builder, op.input(name), x));
  };
  return scale(formats::unary(builder, kSoftplus, scale(x, "beta")), "alpha");
}

Results gelu(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  const auto form = op.choice<UnaryFunction>(
      "mode",
      {{"exact", kGelu}, {"tanh_approximation", kGeluTanh}, {"sigmoid_approximation", kSigmoid}});
  if (form != kSigmoid) return formats::unary(builder, form, x);
  Value* gate = formats::unary(builder, kSigmoid, with_number(builder, kMultiply, x, 1.702));
  return ops::binary(builder, kMultiply, x, gate);
}

constexpr Rule kRules[] = {
    {"abs", unary<kAbs>},
    {"acos", unary<kAcos>},
    {"add", binary<kAdd>},
    {"asin", unary<kAsin>},
    {"atan", unary<kAtan>},
    {"atanh", unary<kAtanh>},
    {"cast", cast},
    {"ceil", unary<kCeil>},
    {"clamped_relu", clamped_relu},
    {"clip", clip},
    {"cos", unary<kCos>},
    {"cosh", unary<kCosh>},
    {"elu", with_alpha<kElu>},
    {"equal", comparison<Relation::kEqual>},
    {"erf", unary<kErf>},
    {"exp", unary<kExp>},
    {"exp2", exp2},
    {"floor", unary<kFloor>},
    {"floor_div", binary<kFloorDivide>},
    {"gelu", gelu},
    {"greater", comparison<Relation::kGreater>},
    {"greater_equal", comparison<Relation::kGreaterOrEqual>},
    {"inverse", inverse},
    {"leaky_relu", with_alpha<kLeakyRelu>},
    {"less", comparison<Relation::kLess>},
    {"less_equal", comparison<Relation::kLessOrEqual>},
    {"linear_activation", linear_activation},
    {"log", logarithm},
    {"logical_and", binary<kBitwiseAnd>},
    {"logical_not", logical_not},
    {"logical_or", binary<kBitwiseOr>},
    {"logical_xor", binary<kBitwiseXor>},
    {"maximum", binary<kMaximum>},
    {"minimum", binary<kMinimum>},
    {"mod", binary<kModulo>},
    {"mul", binary<kMultiply>},
    {"not_equal", comparison<Relation::kNotEqual>},
    {"pow", binary<kPower>},
    {"prelu", prelu},
    {"real_div", binary<kDivide>},
    {"relu", relu},
    {"relu6", relu6},
    {"round", unary<kRound>},
    {"rsqrt", rsqrt},
    {"scaled_tanh", scaled_tanh},
    {"select", select},
    {"sigmoid", unary<kSigmoid>},
    {"sigmoid_hard", sigmoid_hard},
    {"sign", unary<kSign>},
    {"silu", unary<kSwish>},
    {"sin", unary<kSin>},
    {"sinh", unary<kSinh>},
    {"softplus", unary<kSoftplus>},
    {"softplus_parametric", softplus_parametric},
    {"softsign", unary<kSoftsign>},
    {"sqrt", unary<kSqrt>},
    {"square", square},
    {"sub", binary<kSubtract>},
    {"tan", unary<kTan>},
    {"tanh", unary<kTanh>},
    {"threshold", threshold},
    {"thresholded_relu", thresholded_relu},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::coreml
