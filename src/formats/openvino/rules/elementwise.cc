#include <cmath>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/quantization.h"
#include "formats/openvino/rules.h"

namespace sanderling::openvino {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;
using formats::with_number;

template <UnaryFunction Function>
Results unary(Operator& op) {
  return formats::unary(op.builder(), Function, op.input(0));
}

/// For the functions that leave integers as they are.
template <UnaryFunction Function>
Results to_whole(Operator& op) {
  return is_float(op.input(0)->dtype()) ? unary<Function>(op) : op.input(0);
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  require_numpy_broadcast(op);
  return ops::binary(op.builder(), Function, op.input(0), op.input(1));
}

Results multiply(Operator& op) {
  require_numpy_broadcast(op);
  for (const int side : {0, 1}) {
    if (Value* weights = match_compressed_weights(op, op.input(side), op.input(1 - side)))
      return weights;
  }
  return binary<kMultiply>(op);
}

Results divide(Operator& op) {
  const bool floors = op.data().flag("m_pythondiv", true) && !is_float(op.input(0)->dtype());
  return floors ? binary<kFloorDivide>(op) : binary<kDivide>(op);
}

/// Converters write squares, roots and divisions as powers.
Results power(Operator& op) {
  require_numpy_broadcast(op);
  Value* x = op.input(0);
  if (is_float(x->dtype()) && op.input(1)->rank() <= x->rank()) {
    const std::optional<double> exponent = sole_number(op.input(1));
    if (exponent == 2) return ops::binary(op.builder(), kMultiply, x, x);
    if (exponent == -1) return unary<kReciprocal>(op);
    if (exponent == 0.5) return unary<kSqrt>(op);
    if (exponent == -0.5) return unary<kRsqrt>(op);
  }
  return binary<kPower>(op);
}

Results squared_difference(Operator& op) {
  Value* difference = binary<kSubtract>(op).values[0];
  return ops::binary(op.builder(), kMultiply, difference, difference);
}

Value* with_parameters(Operator& op, UnaryFunction function, double alpha, double beta = 0) {
  const ops::Unary attributes{function, static_cast<float>(alpha), static_cast<float>(beta)};
  return op.builder().add(attributes, {op.input(0)});
}

double number_input(Operator& op, int index, std::string_view role) {
  formats::constant_data(op.input(index), role);
  const std::optional<double> number = sole_number(op.input(index));
  require(number.has_value(), "{} must be one number", role);
  return *number;
}

Value* clamp_to(Operator& op, double lowest, double highest) {
  Value* x = op.input(0);
  if (is_float(x->dtype())) return with_parameters(op, kClamp, lowest, highest);
  x = with_number(op.builder(), kMaximum, x, std::ceil(lowest));
  return with_number(op.builder(), kMinimum, x, std::floor(highest));
}

Results clamp(Operator& op) {
  const Attributes& data = op.data();
  if (is_float(op.input(0)->dtype())) return clamp_to(op, data.real("min"), data.real("max"));
  return clamp_to(op, data.precise_real("min"), data.precise_real("max"));
}

Results relu(Operator& op) { return clamp_to(op, 0, INFINITY); }

Results prelu(Operator& op) {
  Value* x = op.input(0);
  Value* slope = op.input(1);
  const std::optional<double> number = sole_number(slope);
  if (number && is_float(x->dtype())) return with_parameters(op, kLeakyRelu, *number);
  const bool is_for_channels =
      x->rank() > 2 && slope->rank() == 1 &&
      formats::fixed_size(slope, 0, "slopes") == formats::fixed_size(x, 1, "an input");
  if (is_for_channels) slope = formats::with_trailing_axes(op.builder(), slope, x->rank() - 2);
  return ops::binary(op.builder(), kPrelu, x, slope);
}

Results elu(Operator& op) { return with_parameters(op, kElu, op.data().real("alpha")); }

Results selu(Operator& op) {
  Value* unscaled = with_parameters(op, kElu, number_input(op, 1, "alpha"));
  return with_number(op.builder(), kMultiply, unscaled, number_input(op, 2, "lambda"));
}

Results hard_sigmoid(Operator& op) {
  return with_parameters(op, kHardSigmoid, number_input(op, 1, "alpha"),
                         number_input(op, 2, "beta"));
}

Results fixed_hard_sigmoid(Operator& op) { return with_parameters(op, kHardSigmoid, 1.0 / 6, 0.5); }

Results gelu(Operator& op) {
  const auto form =
      op.data().choice<UnaryFunction>("approximation_mode", {{"erf", kGelu}, {"tanh", kGeluTanh}});
  return formats::unary(op.builder(), form, op.input(0));
}

Results swish(Operator& op) {
  if (!op.has_input(1) || sole_number(op.input(1)) == 1) return unary<kSwish>(op);
  Builder& builder = op.builder();
  Value* steeper = ops::binary(builder, kMultiply, op.input(0), op.input(1));
  return ops::binary(builder, kMultiply, op.input(0), formats::unary(builder, kSigmoid, steeper));
}

Results round_to_nearest(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* nearest = to_whole<kRound>(op).values[0];
  const bool ties_go_to_even =
      op.data().choice<bool>("mode", {{"half_to_even", true}, {"half_away_from_zero", false}});
  if (ties_go_to_even || nearest == x) return nearest;
  Value* distance = formats::unary(builder, kAbs, ops::binary(builder, kSubtract, x, nearest));
  Value* half = with_number(builder, kMultiply, formats::unary(builder, kSign, x), 0.5);
  return formats::select(
      builder, formats::compare_with_number(builder, formats::Relation::kEqual, distance, 0.5),
      ops::binary(builder, kAdd, x, half), nearest);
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
    {"BitwiseAnd", binary<kBitwiseAnd>},
    {"BitwiseLeftShift", binary<kShiftLeft>},
    {"BitwiseOr", binary<kBitwiseOr>},
    {"BitwiseRightShift", binary<kShiftRight>},
    {"BitwiseXor", binary<kBitwiseXor>},
    {"Ceiling", to_whole<kCeil>},
    {"Clamp", clamp},
    {"Cos", unary<kCos>},
    {"Cosh", unary<kCosh>},
    {"Divide", divide},
    {"Elu", elu},
    {"Erf", unary<kErf>},
    {"Exp", unary<kExp>},
    {"Floor", to_whole<kFloor>},
    {"FloorMod", binary<kModulo>},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"HSigmoid", fixed_hard_sigmoid},
    {"HSwish", unary<kHardSwish>},
    {"Log", unary<kLog>},
    {"LogicalAnd", binary<kBitwiseAnd>},
    {"LogicalOr", binary<kBitwiseOr>},
    {"LogicalXor", binary<kBitwiseXor>},
    {"Maximum", binary<kMaximum>},
    {"Minimum", binary<kMinimum>},
    {"Mish", unary<kMish>},
    {"Mod", binary<kRemainder>},
    {"Multiply", multiply},
    {"Negative", unary<kNegate>},
    {"Power", power},
    {"PReLU", prelu},
    {"ReLU", relu},
    {"Round", round_to_nearest},
    {"Selu", selu},
    {"Sigmoid", unary<kSigmoid>},
    {"Sign", unary<kSign>},
    {"Sin", unary<kSin>},
    {"Sinh", unary<kSinh>},
    {"SoftPlus", unary<kSoftplus>},
    {"SoftSign", unary<kSoftsign>},
    {"Sqrt", unary<kSqrt>},
    {"SquaredDifference", squared_difference},
    {"Subtract", binary<kSubtract>},
    {"Swish", swish},
    {"Tan", unary<kTan>},
    {"Tanh", unary<kTanh>},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::openvino
