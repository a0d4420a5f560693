// What ONNX Runtime's optimisers fuse, other than attention, taken apart again.
#include <limits>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/norms.h"
#include "formats/onnx/quantization.h"
#include "formats/onnx/rules/shared.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;

constexpr float kBertEpsilon = 1e-12F;

/// Adds input `index`, if there is one.
Value* plus_input(Operator& op, Value* x, int index) {
  if (!op.has_input(index)) return x;
  return ops::binary(op.builder(), kAdd, x,
                     formats::cast(op.builder(), op.input(index), x->dtype()));
}

template <UnaryFunction kFunction>
Results biased_activation(Operator& op) {
  return formats::unary(op.builder(), kFunction, plus_input(op, op.input(0), 1));
}

Results quick_gelu(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const float alpha = op.real("alpha", 1.702F);
  if (alpha == 1) return formats::unary(builder, UnaryFunction::kSwish, x);
  Value* scaled = formats::with_number(builder, kMultiply, x, alpha);
  return ops::binary(builder, kMultiply, x,
                     formats::unary(builder, UnaryFunction::kSigmoid, scaled));
}

Results bias_split_gelu(Operator& op) {
  Builder& builder = op.builder();
  Value* x = plus_input(op, op.input(0), 1);
  const std::int64_t half = formats::fixed_size(x, -1, "an input") / 2;
  const std::vector<Value*> halves = formats::split(builder, x, x->rank() - 1, {half, half});
  return ops::binary(builder, kMultiply, halves[0],
                     formats::unary(builder, UnaryFunction::kGelu, halves[1]));
}

/// `parameters` are the activation's own attributes, in order.
Value* named_activation(Operator& op, Value* x, std::span<const float> parameters) {
  struct Row {
    std::string_view name;
    ops::Unary unary;
    std::size_t parameter_count;
  };
  static constexpr Row kRows[] = {
      {"Clip", {UnaryFunction::kClamp}, 2},
      {"Elu", {UnaryFunction::kElu}, 1},
      {"HardSigmoid", {UnaryFunction::kHardSigmoid}, 2},
      {"HardSwish", {UnaryFunction::kHardSwish}, 0},
      {"LeakyRelu", {UnaryFunction::kLeakyRelu}, 1},
      {"Relu", {UnaryFunction::kClamp, 0, std::numeric_limits<float>::infinity()}, 0},
      {"Sigmoid", {UnaryFunction::kSigmoid}, 0},
      {"Tanh", {UnaryFunction::kTanh}, 0},
  };
  const std::string_view name = op.text("activation", "");
  if (name.empty()) return x;
  for (Row row : kRows) {
    if (row.name != name) continue;
    require(parameters.size() >= row.parameter_count, "activation {} lacks a parameter", name);
    if (row.parameter_count > 0) row.unary.alpha = parameters[0];
    if (row.parameter_count > 1) row.unary.beta = parameters[1];
    return op.builder().add(row.unary, {x});
  }
  fail(ErrorCode::kUnsupported, "activation '{}'", name);
}

Value* import_as(std::string_view type, Operator& op) {
  return find_rule(type)->import(op).values.front();
}

Results fused_conv(Operator& op) {
  const std::vector<float> parameters = op.reals("activation_params", std::vector<float>());
  return named_activation(op, plus_input(op, import_as("Conv", op), 3), parameters);
}

Results fused_gemm(Operator& op) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta"}) {
    if (!op.has(name)) break;
    parameters.push_back(op.real(name));
  }
  return named_activation(op, import_as("Gemm", op), parameters);
}

Results fused_matmul(Operator& op) {
  Builder& builder = op.builder();
  const auto operand = [&](int index, bool batch_comes_second, bool transposed) {
    Value* x = op.input(index);
    if (batch_comes_second && x->rank() > 2) {
      Integers axes = formats::count_up(1, x->rank());
      axes.insert(axes.end() - 1, 0);
      x = formats::transpose(builder, x, axes);
    }
    return transposed && x->rank() > 1 ? formats::transpose_matrix(builder, x) : x;
  };
  Value* a = operand(0, op.flag("transBatchA"), op.flag("transA"));
  Value* b = operand(1, op.flag("transBatchB"), op.flag("transB"));
  Value* y = multiply_matrices(builder, a, b);
  const float alpha = op.real("alpha", 1);
  return alpha == 1 ? y : formats::with_number(builder, kMultiply, y, alpha);
}

template <bool kSubtractMean>
Results skip_normalization(Operator& op) {
  Builder& builder = op.builder();
  const DType dtype = op.input(0)->dtype();
  // The bias goes first, so that it can join the product that made the input.
  Value* sum =
      plus_input(op, formats::at_least_float32(builder, op.input(0)), kSubtractMean ? 4 : 3);
  sum = ops::binary(builder, kAdd, sum, formats::cast(builder, op.input(1), sum->dtype()));
  const ops::Norm norm{kSubtractMean, op.real("epsilon", kBertEpsilon)};
  Value* y = formats::normalize_axes(builder, norm, sum, sum->rank() - 1, op.input(2),
                                     kSubtractMean ? op.optional_input(3) : nullptr);
  // Outputs 1 and 2 are statistics for training.
  support(!op.uses_output(1) && !op.uses_output(2), "its statistics");
  return std::vector<Value*>{formats::cast(builder, y, dtype), nullptr, nullptr,
                             op.uses_output(3) ? formats::cast(builder, sum, dtype) : nullptr};
}

/// The number of ones in each row of the mask; without a mask, zeros.
Value* count_tokens(Builder& builder, Value* mask, Value* ids) {
  if (mask == nullptr) {
    return builder.add(ops::Expand{}, {ops::scalar(builder, 0, {DType::kInt32}),
                                       ops::sizes(builder, ids, {ops::axis_sizes(ids)[0]})});
  }
  formats::require_rank(mask, 2, "mask");
  Value* ones = formats::compare_with_number(builder, formats::Relation::kEqual, mask, 1);
  return builder.add(ops::Reduce{ReduceFunction::kSum, /*keep_dims=*/false},
                     {formats::cast(builder, ones, DType::kInt32), ops::integers(builder, {1})});
}

/// `real(index, x)` gives the floats for x, which is or comes from input `index`. Null positions
/// count up from zero.
template <typename Real>
Results embed_and_normalize(Operator& op, Value* positions, DType dtype, const Real& real) {
  Builder& builder = op.builder();
  op.ignore({"mask_index_type"});
  Value* ids = op.input(0);
  formats::require_rank(ids, 2, "ids");
  const auto embed = [&](int table, Value* indices) {
    formats::require_rank(op.input(table), 2, "embeddings");
    return real(table, builder.add(ops::Gather{0}, {op.input(table), indices}));
  };
  if (positions == nullptr) positions = formats::range(builder, ids, ops::axis_sizes(ids)[1]);
  Value* sum = ops::binary(builder, kAdd, embed(2, ids), embed(3, positions));
  if (op.has_input(1)) sum = ops::binary(builder, kAdd, sum, embed(4, op.input(1)));
  const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kBertEpsilon)};
  Value* y = formats::normalize_axes(builder, norm, sum, sum->rank() - 1, real(5, op.input(5)),
                                     real(6, op.input(6)));
  return std::vector{formats::cast(builder, y, dtype),
                     op.uses_output(1) ? count_tokens(builder, op.optional_input(7), ids) : nullptr,
                     formats::cast(builder, sum, dtype)};
}

Results float_embedding(Operator& op) {
  return embed_and_normalize(op, op.optional_input(8), op.input(2)->dtype(), [&](int, Value* x) {
    return formats::at_least_float32(op.builder(), x);
  });
}

/// Inputs 2 to 6 have their scales in inputs 8 to 12, and their zero points in 13 to 17.
Results quantized_embedding(Operator& op) {
  return embed_and_normalize(op, nullptr, DType::kFloat32, [&](int index, Value* x) {
    const Linear linear{op.input(index + 6), op.input(index + 11)};
    support(is_single(linear.scale), "several scales for one tensor");
    return dequantize(op, x, linear);
  });
}

constexpr Rule kRules[] = {
    {"com.microsoft.BiasGelu", biased_activation<UnaryFunction::kGelu>},
    {"com.microsoft.BiasSplitGelu", bias_split_gelu},
    {"com.microsoft.EmbedLayerNormalization", float_embedding},
    {"com.microsoft.FastGelu", biased_activation<UnaryFunction::kGeluTanh>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", biased_activation<UnaryFunction::kGelu>},
    {"com.microsoft.QEmbedLayerNormalization", quantized_embedding},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_normalization<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization<false>},
};

}  // namespace

std::span<const Rule> fused_rules() { return kRules; }

}  // namespace sanderling::onnx
