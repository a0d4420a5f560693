// The layers of a NeuralNetwork that compute element by element, or reduce.
#include "formats/coreml/layer.h"
#include "formats/coreml/rules.h"
#include "formats/logic.h"

namespace sanderling::coreml {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;

Value* activate_channels(Operator& op, std::string_view type, const Message& parameters) {
  const Layer layer(op);
  return layer.on_images([&](Value* x) {
    const std::int64_t channels = formats::fixed_size(x, 1, "an input");
    const auto list = [&](Message::Number field, std::string_view role) -> Value* {
      if (!parameters.has(field)) return nullptr;
      const Message stored = parameters.message(field);
      Value* given = layer.weights(stored, role, {layer.weight_count(stored) == 1 ? 1 : channels});
      return given->shape()[0] == channels ? given : formats::tile(op.builder(), given, {channels});
    };
    return op.call(type, {{"x", x}, {"alpha", list(1, "alpha")}, {"beta", list(2, "beta")}});
  });
}

Results activation_layer(Operator& op) {
  const Layer layer(op);
  const Message::Number kind = layer.choice();
  const Message parameters = layer.message(kind);
  const auto apply = [&](std::string_view type) {
    return op.call(
        type, {{"x", layer.input()}, {"alpha", parameters.real(1)}, {"beta", parameters.real(2)}});
  };
  switch (kind) {
    case 5: return apply("linear_activation");
    case 10: return apply("relu");
    case 15: return apply("leaky_relu");
    case 20: return apply("thresholded_relu");
    case 25: return activate_channels(op, "prelu", parameters);
    case 30: return apply("tanh");
    case 31: return apply("scaled_tanh");
    case 40: return apply("sigmoid");
    case 41: return apply("sigmoid_hard");
    case 50: return apply("elu");
    case 60: return apply("softsign");
    case 70: return apply("softplus");
    case 71: return activate_channels(op, "softplus_parametric", parameters);
    default: fail(ErrorCode::kUnsupported, "activation number {}", kind);
  }
}

Results unary_layer(Operator& op) {
  const Layer layer(op);
  Value* x = layer.input();
  if (layer.real_or(5, 1) != 1) x = formats::with_number(op.builder(), kMultiply, x, layer.real(5));
  if (layer.real(4) != 0) x = formats::with_number(op.builder(), kAdd, x, layer.real(4));
  const char* type =
      option_at(layer.integer(1),
                {"sqrt", "rsqrt", "inverse", "pow", "exp", "log", "abs", "maximum"}, "function");
  return op.call(type, {{"x", x}, {"y", layer.real(2)}, {"epsilon", layer.real_or(3, 1e-6F)}});
}

template <UnaryFunction Function>
Results function_layer(Operator& op) {
  return formats::unary(op.builder(), Function, Layer(op).input());
}

Results exp2_layer(Operator& op) { return op.call("exp2", {{"x", Layer(op).input()}}); }

Results clip_layer(Operator& op) {
  const Layer layer(op);
  return ops::clamp(op.builder(), layer.input(), layer.real(1), layer.real(2));
}

Results clamped_relu_layer(Operator& op) {
  const Layer layer(op);
  return op.call("clamped_relu",
                 {{"x", layer.input()}, {"alpha", layer.real(1)}, {"beta", layer.real(2)}});
}

Results gelu_layer(Operator& op) {
  const Layer layer(op);
  const char* mode =
      option_at(layer.integer(1), {"exact", "tanh_approximation", "sigmoid_approximation"}, "mode");
  return op.call("gelu", {{"x", layer.input()}, {"mode", mode}});
}

template <BinaryFunction Function>
Results combining_layer(Operator& op) {
  return formats::combine(op.builder(), Function, Layer(op).inputs());
}

/// A number stands in for a second input.
template <BinaryFunction Function>
Results scalar_or_combining_layer(Operator& op) {
  const Layer layer(op);
  if (layer.inputs().size() > 1) return combining_layer<Function>(op);
  return formats::with_number(op.builder(), Function, layer.input(), layer.real(1));
}

Results average_layer(Operator& op) {
  const Layer layer(op);
  return formats::with_number(op.builder(), kDivide,
                              formats::combine(op.builder(), kAdd, layer.inputs()),
                              static_cast<double>(layer.inputs().size()));
}

template <formats::Relation Tested, Message::Number Bound>
Results comparing_layer(Operator& op) {
  const Layer layer(op);
  Value* other =
      layer.inputs().size() > 1 ? layer.input(1) : ops::scalar(op.builder(), layer.real(Bound), {});
  return formats::compare(op.builder(), Tested, layer.input(), other);
}

Value* truth_of(Operator& op, std::size_t index) {
  return formats::cast(op.builder(), Layer(op).input(index), DType::kBool);
}

template <BinaryFunction Function>
Results logical_layer(Operator& op) {
  return ops::binary(op.builder(), Function, truth_of(op, 0), truth_of(op, 1));
}

Results not_layer(Operator& op) { return formats::logical_not(op.builder(), truth_of(op, 0)); }

Results where_layer(Operator& op) {
  const Layer layer(op);
  return formats::select(op.builder(), truth_of(op, 0), layer.input(1), layer.input(2));
}

Results softmax_layer(Operator& op) {
  return op.call("softmax", {{"x", Layer(op).input()}, {"axis", -3}});
}

Results softmax_nd_layer(Operator& op) {
  const Layer layer(op);
  return op.call("softmax", {{"x", layer.input()}, {"axis", layer.integer(1)}});
}

Results reduce_layer(Operator& op) {
  constexpr std::int64_t kLogSum = 3;
  constexpr std::int64_t kArgMax = 9;
  const Layer layer(op);
  const auto axes =
      option_at<Integers>(layer.integer(3), {{-3, -2, -1}, {-2, -1}, {-3}, {-2}, {-1}}, "axis");
  const std::int64_t mode = layer.integer(1);
  support(mode != kArgMax || axes.size() == 1, "ARGMAX over several axes");
  // Unlike the later reduceLogSum, this is a sum of logarithms.
  Value* x = mode == kLogSum
                 ? op.call("log", {{"x", layer.input()}, {"epsilon", layer.real_or(2, 1e-6F)}})
                 : layer.input();
  const char* type =
      option_at(mode,
                {"reduce_sum", "reduce_mean", "reduce_prod", "reduce_sum", "reduce_sum_square",
                 "reduce_l1_norm", "reduce_l2_norm", "reduce_max", "reduce_min", "reduce_argmax"},
                "mode");
  return op.call(type, {{"x", x}, {"axes", axes}, {"axis", axes[0]}, {"keep_dims", 1}});
}

/// No blob has rank 0.
Value* at_least_a_list(Builder& builder, Value* x) {
  return x->rank() == 0 ? formats::flatten(builder, x) : x;
}

Results reduce_nd_layer(Operator& op) {
  static const std::map<std::string_view, std::string_view> operations = {
      {"reduceL1", "reduce_l1_norm"},     {"reduceL2", "reduce_l2_norm"},
      {"reduceLogSum", "reduce_log_sum"}, {"reduceLogSumExp", "reduce_log_sum_exp"},
      {"reduceMax", "reduce_max"},        {"reduceMean", "reduce_mean"},
      {"reduceMin", "reduce_min"},        {"reduceProd", "reduce_prod"},
      {"reduceSum", "reduce_sum"},        {"reduceSumSquare", "reduce_sum_square"}};
  const Layer layer(op);
  Value* x = layer.input();
  const Integers axes = layer.flag(3) ? formats::count_up(0, x->rank()) : layer.integers(1);
  return at_least_a_list(op.builder(),
                         op.call(operations.at(op.operation().type),
                                 {{"x", x}, {"axes", axes}, {"keep_dims", layer.flag(2)}}));
}

template <bool Greatest>
Results extreme_layer(Operator& op) {
  const Layer layer(op);
  return at_least_a_list(
      op.builder(),
      op.call(Greatest ? "reduce_argmax" : "reduce_argmin",
              {{"x", layer.input()}, {"axis", layer.integer(1)}, {"keep_dims", !layer.flag(2)}}));
}

Results top_k_layer(Operator& op) {
  const Layer layer(op);
  Value* k =
      layer.inputs().size() > 1 ? layer.input(1) : ops::integers(op.builder(), {layer.integer(2)});
  return op.call_for_all(
      "topk",
      {{"x", layer.input()}, {"k", k}, {"axis", layer.integer(1)}, {"ascending", layer.flag(3)}});
}

using formats::Relation;

constexpr Rule kRules[] = {
    {"layer.acos", function_layer<kAcos>},
    {"layer.acosh", function_layer<kAcosh>},
    {"layer.activation", activation_layer},
    {"layer.add", scalar_or_combining_layer<kAdd>},
    {"layer.addBroadcastable", combining_layer<kAdd>},
    {"layer.argMax", extreme_layer<true>},
    {"layer.argMin", extreme_layer<false>},
    {"layer.asin", function_layer<kAsin>},
    {"layer.asinh", function_layer<kAsinh>},
    {"layer.atan", function_layer<kAtan>},
    {"layer.atanh", function_layer<kAtanh>},
    {"layer.average", average_layer},
    {"layer.ceil", function_layer<kCeil>},
    {"layer.clampedReLU", clamped_relu_layer},
    {"layer.clip", clip_layer},
    {"layer.cos", function_layer<kCos>},
    {"layer.cosh", function_layer<kCosh>},
    {"layer.divideBroadcastable", combining_layer<kDivide>},
    {"layer.equal", comparing_layer<Relation::kEqual, 1>},
    {"layer.erf", function_layer<kErf>},
    {"layer.exp2", exp2_layer},
    {"layer.floor", function_layer<kFloor>},
    {"layer.floorDivBroadcastable", combining_layer<kFloorDivide>},
    {"layer.gelu", gelu_layer},
    {"layer.greaterEqual", comparing_layer<Relation::kGreaterOrEqual, 2>},
    {"layer.greaterThan", comparing_layer<Relation::kGreater, 2>},
    {"layer.lessEqual", comparing_layer<Relation::kLessOrEqual, 2>},
    {"layer.lessThan", comparing_layer<Relation::kLess, 2>},
    {"layer.logicalAnd", logical_layer<kBitwiseAnd>},
    {"layer.logicalNot", not_layer},
    {"layer.logicalOr", logical_layer<kBitwiseOr>},
    {"layer.logicalXor", logical_layer<kBitwiseXor>},
    {"layer.max", combining_layer<kMaximum>},
    {"layer.maxBroadcastable", combining_layer<kMaximum>},
    {"layer.min", combining_layer<kMinimum>},
    {"layer.minBroadcastable", combining_layer<kMinimum>},
    {"layer.modBroadcastable", combining_layer<kModulo>},
    {"layer.multiply", scalar_or_combining_layer<kMultiply>},
    {"layer.multiplyBroadcastable", combining_layer<kMultiply>},
    {"layer.notEqual", comparing_layer<Relation::kNotEqual, 1>},
    {"layer.powBroadcastable", combining_layer<kPower>},
    {"layer.reduce", reduce_layer},
    {"layer.reduceL1", reduce_nd_layer},
    {"layer.reduceL2", reduce_nd_layer},
    {"layer.reduceLogSum", reduce_nd_layer},
    {"layer.reduceLogSumExp", reduce_nd_layer},
    {"layer.reduceMax", reduce_nd_layer},
    {"layer.reduceMean", reduce_nd_layer},
    {"layer.reduceMin", reduce_nd_layer},
    {"layer.reduceProd", reduce_nd_layer},
    {"layer.reduceSum", reduce_nd_layer},
    {"layer.reduceSumSquare", reduce_nd_layer},
    {"layer.round", function_layer<kRound>},
    {"layer.sign", function_layer<kSign>},
    {"layer.sin", function_layer<kSin>},
    {"layer.sinh", function_layer<kSinh>},
    {"layer.softmax", softmax_layer},
    {"layer.softmaxND", softmax_nd_layer},
    {"layer.subtractBroadcastable", combining_layer<kSubtract>},
    {"layer.tan", function_layer<kTan>},
    {"layer.tanh", function_layer<kTanh>},
    {"layer.topK", top_k_layer},
    {"layer.unary", unary_layer},
    {"layer.whereBroadcastable", where_layer},
};

}  // namespace

std::span<const Rule> arithmetic_layers_rules() { return kRules; }

}  // namespace sanderling::coreml
