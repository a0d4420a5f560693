#include <limits>

#include "formats/einsum.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/openvino/quantization.h"
#include "formats/openvino/rules.h"
#include "ops/matmul.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::openvino {
namespace {

Results matmul(Operator& op) {
  Builder& builder = op.builder();
  Value* b = op.input(1);
  Value* a = product_input(builder, op.input(0), b);
  if (op.data().flag("transpose_a") && a->rank() > 1) a = formats::transpose_matrix(builder, a);
  if (op.data().flag("transpose_b") && b->rank() > 1) {
    if (a->rank() > 1 && is_float(a->dtype()))
      return builder.add(ops::MatMul{.transpose_b = true}, {a, b});
    b = formats::transpose_matrix(builder, b);
  }
  return formats::multiply_matrices(builder, a, b);
}

Results einsum(Operator& op) {
  return formats::einsum(op.builder(), std::string(op.data().text("equation")), op.inputs());
}

/// What to add to the scores, or null.
Value* attention_bias(Operator& op) {
  Builder& builder = op.builder();
  Value* queries = op.input(0);
  Value* mask = op.optional_input(3);
  if (op.data().flag("causal")) {
    const auto places = [&](Value* x) {
      return formats::range(builder, x, ops::axis_sizes(x)[x->rank() - 2]);
    };
    mask = formats::compare(builder, formats::Relation::kLessOrEqual, places(op.input(1)),
                            formats::with_trailing_axes(builder, places(queries), 1));
  }
  // A scalar only holds the place of a mask.
  if (!mask || mask->rank() == 0) return nullptr;
  if (mask->dtype() != DType::kBool) return mask;
  return formats::select(
      builder, mask, ops::scalar(builder, 0, queries->encoding()),
      ops::scalar(builder, std::numeric_limits<float>::lowest(), queries->encoding()));
}

Value* attention_scale(Operator& op) {
  Builder& builder = op.builder();
  if (op.has_input(4)) return ops::reshape(builder, op.input(4), {});
  Value* queries = op.input(0);
  Value* size = builder.add(ops::ShapeOf{{ops::axis_sizes(queries).back()}, {}}, {queries});
  return formats::unary(builder, UnaryFunction::kRsqrt,
                        formats::cast(builder, size, queries->dtype()));
}

Results attention(Operator& op) {
  Builder& builder = op.builder();
  support(!op.has_input(5), "attention sinks");
  for (const int role : {0, 1, 2})
    require(op.input(role)->rank() >= 2, "input {} is not a matrix", role);
  Value* scores = builder.add(ops::MatMul{.transpose_b = true}, {op.input(0), op.input(1)});
  scores = ops::binary(builder, BinaryFunction::kMultiply, scores, attention_scale(op));
  if (Value* bias = attention_bias(op))
    scores = ops::binary(builder, BinaryFunction::kAdd, scores, bias);
  Value* weights = builder.add(ops::Softmax{scores->rank() - 1}, {scores});
  return builder.add(ops::MatMul{}, {weights, op.input(2)});
}

constexpr Rule kRules[] = {
    {"Einsum", einsum},
    {"MatMul", matmul},
    {"ScaledDotProductAttention", attention},
};

}  // namespace

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace sanderling::openvino
