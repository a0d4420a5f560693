// Flex operators that are built-in ones, or functions of the graph, under TensorFlow's names.
#include <algorithm>

#include "formats/logic.h"
#include "formats/tflite/flex.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

/// A string literal as a template argument.
template <std::size_t Size>
struct TypeName {
  constexpr TypeName(const char (&literal)[Size]) {  // NOLINT(google-explicit-constructor)
    std::copy_n(literal, Size, text);
  }
  char text[Size] = {};
};

template <TypeName Name>
Results same_as(Operator& op) {
  return Builtin(Name.text).apply(op, all_inputs(op));
}

template <TypeName Name>
Results reduces_as(Operator& op) {
  return Builtin(Name.text, schema::CreateReduceOptions, node_of(op).integer("keep_dims", 0))
      .apply(op, all_inputs(op));
}

template <UnaryFunction Function>
Results flex_unary(Operator& op) {
  return formats::unary(op.builder(), Function, op.input(0));
}

Results flex_identity(Operator& op) { return all_inputs(op); }

Results flex_leaky_relu(Operator& op) {
  const float alpha = node_of(op).real("alpha", 0.2F);
  return op.builder().add(ops::Unary{UnaryFunction::kLeakyRelu, alpha}, {op.input(0)});
}

Results flex_selu(Operator& op) {
  Value* y = op.builder().add(ops::Unary{UnaryFunction::kElu, kSeluAlpha}, {float_input(op, 0)});
  return formats::with_number(op.builder(), BinaryFunction::kMultiply, y, kSeluScale);
}

/// Zero where the second operand is, even if the first is not finite.
template <BinaryFunction Function>
Results zero_at_zero(Operator& op) {
  Builder& builder = op.builder();
  Value* b = float_input(op, 1);
  return formats::select(
      builder, formats::compare_with_number(builder, formats::Relation::kEqual, b, 0),
      ops::scalar(builder, 0, b->encoding()), ops::binary(builder, Function, op.input(0), b));
}

Results flex_bias_add(Operator& op) {
  Value* x = op.input(0);
  formats::require_rank(op.input(1), 1, "bias");
  Dims shape(x->rank() - channel_axis(node_of(op), x->rank()), 1);
  shape[0] = ops::axis_sizes(op.input(1))[0];
  return ops::binary(op.builder(), BinaryFunction::kAdd, x,
                     ops::reshape(op.builder(), op.input(1), shape));
}

Results flex_matmul(Operator& op) {
  const NodeDefinition node = node_of(op);
  return Builtin("BATCH_MATMUL", schema::CreateBatchMatMulOptions,
                 node.integer("transpose_a", node.integer("adj_x", 0)),
                 node.integer("transpose_b", node.integer("adj_y", 0)), /*asymmetric=*/false)
      .apply(op, all_inputs(op));
}

Results flex_softmax(Operator& op) {
  return Builtin("SOFTMAX", schema::CreateSoftmaxOptions, 1).apply(op, all_inputs(op));
}

Results flex_cumulative_sum(Operator& op) {
  const NodeDefinition node = node_of(op);
  return Builtin("CUMSUM", schema::CreateCumulativeSumOptions, node.integer("exclusive", 0),
                 node.integer("reverse", 0))
      .apply(op, all_inputs(op));
}

Results flex_strided_slice(Operator& op) {
  return strided_slice_of(node_of(op)).apply(op, all_inputs(op));
}

Results flex_concat(Operator& op) {
  require(op.input_count() >= 2, "it has nothing to join");
  std::vector<Value*> parts = all_inputs(op);
  const int axis =
      ops::resolve_axis(formats::constant_integer(parts.back(), "axis"), parts[0]->rank());
  parts.pop_back();
  return Builtin("CONCATENATION", schema::CreateConcatenationOptions, axis, 0).apply(op, parts);
}

Results flex_gather(Operator& op) {
  Value* x = op.input(0);
  const int axis = ops::resolve_axis(formats::constant_integer(op.input(2), "axis"), x->rank());
  return Builtin("GATHER", schema::CreateGatherOptions, axis, node_of(op).integer("batch_dims", 0))
      .apply(op, {x, op.input(1)});
}

Results flex_squeeze(Operator& op) {
  return formats::squeeze(op.builder(), op.input(0), node_of(op).integers("squeeze_dims", {}));
}

Results flex_shapes(Operator& op) {
  std::vector<Value*> shapes = all_inputs(op);
  for (Value*& x : shapes) {
    x = op.builder().add(ops::ShapeOf{ops::axis_sizes(x), {x->rank()}, op.result().dtype}, {x});
  }
  return shapes;
}

Results flex_size(Operator& op) {
  Value* x = op.input(0);
  return op.builder().add(ops::ShapeOf{{product(ops::axis_sizes(x))}, {}, op.result().dtype}, {x});
}

using enum UnaryFunction;

constexpr Rule kRules[] = {
    {"custom:FlexAbs", same_as<"ABS">},
    {"custom:FlexAcos", flex_unary<kAcos>},
    {"custom:FlexAcosh", flex_unary<kAcosh>},
    {"custom:FlexAdd", same_as<"ADD">},
    {"custom:FlexAddN", same_as<"ADD_N">},
    {"custom:FlexAddV2", same_as<"ADD">},
    {"custom:FlexAll", reduces_as<"REDUCE_ALL">},
    {"custom:FlexAny", reduces_as<"REDUCE_ANY">},
    {"custom:FlexAsin", flex_unary<kAsin>},
    {"custom:FlexAsinh", flex_unary<kAsinh>},
    {"custom:FlexAtan", flex_unary<kAtan>},
    {"custom:FlexAtan2", same_as<"ATAN2">},
    {"custom:FlexAtanh", flex_unary<kAtanh>},
    {"custom:FlexBatchMatMulV2", flex_matmul},
    {"custom:FlexBiasAdd", flex_bias_add},
    {"custom:FlexBroadcastArgs", same_as<"BROADCAST_ARGS">},
    {"custom:FlexBroadcastTo", same_as<"BROADCAST_TO">},
    {"custom:FlexCast", same_as<"CAST">},
    {"custom:FlexCeil", same_as<"CEIL">},
    {"custom:FlexConcatV2", flex_concat},
    {"custom:FlexCos", same_as<"COS">},
    {"custom:FlexCosh", flex_unary<kCosh>},
    {"custom:FlexCumsum", flex_cumulative_sum},
    {"custom:FlexDiv", same_as<"DIV">},
    {"custom:FlexDivNoNan", zero_at_zero<BinaryFunction::kDivide>},
    {"custom:FlexElu", same_as<"ELU">},
    {"custom:FlexEqual", same_as<"EQUAL">},
    {"custom:FlexErf", flex_unary<kErf>},
    {"custom:FlexExp", same_as<"EXP">},
    {"custom:FlexExpandDims", same_as<"EXPAND_DIMS">},
    {"custom:FlexExpm1", flex_unary<kExpm1>},
    {"custom:FlexFill", same_as<"FILL">},
    {"custom:FlexFloor", same_as<"FLOOR">},
    {"custom:FlexFloorDiv", same_as<"FLOOR_DIV">},
    {"custom:FlexFloorMod", same_as<"FLOOR_MOD">},
    {"custom:FlexGatherNd", same_as<"GATHER_ND">},
    {"custom:FlexGatherV2", flex_gather},
    {"custom:FlexGreater", same_as<"GREATER">},
    {"custom:FlexGreaterEqual", same_as<"GREATER_EQUAL">},
    {"custom:FlexIdentity", flex_identity},
    {"custom:FlexIdentityN", flex_identity},
    {"custom:FlexLeakyRelu", flex_leaky_relu},
    {"custom:FlexLess", same_as<"LESS">},
    {"custom:FlexLessEqual", same_as<"LESS_EQUAL">},
    {"custom:FlexLog", same_as<"LOG">},
    {"custom:FlexLog1p", flex_unary<kLog1p>},
    {"custom:FlexLogSoftmax", same_as<"LOG_SOFTMAX">},
    {"custom:FlexLogicalAnd", same_as<"LOGICAL_AND">},
    {"custom:FlexLogicalNot", same_as<"LOGICAL_NOT">},
    {"custom:FlexLogicalOr", same_as<"LOGICAL_OR">},
    {"custom:FlexMatMul", flex_matmul},
    {"custom:FlexMax", reduces_as<"REDUCE_MAX">},
    {"custom:FlexMaximum", same_as<"MAXIMUM">},
    {"custom:FlexMean", reduces_as<"MEAN">},
    {"custom:FlexMin", reduces_as<"REDUCE_MIN">},
    {"custom:FlexMinimum", same_as<"MINIMUM">},
    {"custom:FlexMul", same_as<"MUL">},
    {"custom:FlexMulNoNan", zero_at_zero<BinaryFunction::kMultiply>},
    {"custom:FlexNeg", same_as<"NEG">},
    {"custom:FlexNotEqual", same_as<"NOT_EQUAL">},
    {"custom:FlexPad", same_as<"PAD">},
    {"custom:FlexPadV2", same_as<"PADV2">},
    {"custom:FlexPow", same_as<"POW">},
    {"custom:FlexProd", reduces_as<"REDUCE_PROD">},
    {"custom:FlexRange", same_as<"RANGE">},
    {"custom:FlexRealDiv", same_as<"DIV">},
    {"custom:FlexReciprocal", flex_unary<kReciprocal>},
    {"custom:FlexRelu", same_as<"RELU">},
    {"custom:FlexRelu6", same_as<"RELU6">},
    {"custom:FlexReshape", same_as<"RESHAPE">},
    {"custom:FlexReverseV2", same_as<"REVERSE_V2">},
    {"custom:FlexRound", same_as<"ROUND">},
    {"custom:FlexRsqrt", same_as<"RSQRT">},
    {"custom:FlexScatterNd", same_as<"SCATTER_ND">},
    {"custom:FlexSelect", same_as<"SELECT">},
    {"custom:FlexSelectV2", same_as<"SELECT_V2">},
    {"custom:FlexSelu", flex_selu},
    {"custom:FlexShape", flex_shapes},
    {"custom:FlexShapeN", flex_shapes},
    {"custom:FlexSigmoid", same_as<"LOGISTIC">},
    {"custom:FlexSign", same_as<"SIGN">},
    {"custom:FlexSin", same_as<"SIN">},
    {"custom:FlexSinh", flex_unary<kSinh>},
    {"custom:FlexSize", flex_size},
    {"custom:FlexSlice", same_as<"SLICE">},
    {"custom:FlexSoftmax", flex_softmax},
    {"custom:FlexSoftplus", flex_unary<kSoftplus>},
    {"custom:FlexSoftsign", flex_unary<kSoftsign>},
    {"custom:FlexSplit", same_as<"SPLIT">},
    {"custom:FlexSplitV", same_as<"SPLIT_V">},
    {"custom:FlexSqrt", same_as<"SQRT">},
    {"custom:FlexSquare", same_as<"SQUARE">},
    {"custom:FlexSquaredDifference", same_as<"SQUARED_DIFFERENCE">},
    {"custom:FlexSqueeze", flex_squeeze},
    {"custom:FlexStopGradient", flex_identity},
    {"custom:FlexStridedSlice", flex_strided_slice},
    {"custom:FlexSub", same_as<"SUB">},
    {"custom:FlexSum", reduces_as<"SUM">},
    {"custom:FlexTan", flex_unary<kTan>},
    {"custom:FlexTanh", same_as<"TANH">},
    {"custom:FlexTile", same_as<"TILE">},
    {"custom:FlexTranspose", same_as<"TRANSPOSE">},
    {"custom:FlexUnsortedSegmentSum", same_as<"UNSORTED_SEGMENT_SUM">},
    {"custom:FlexWhere", same_as<"WHERE">},
    {"custom:FlexZerosLike", same_as<"ZEROS_LIKE">},
};

}  // namespace

std::span<const Rule> flex_aliases_rules() { return kRules; }

}  // namespace sanderling::tflite
