#include <cmath>
#include <limits>
#include "formats/coreml/rules.h"
#include "formats/einsum.h"
#include "formats/logic.h"
#include "ops/matmul.h"
#include "ops/softmax.h"

namespace sanderling::coreml {
namespace {

Results linear(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Value* weights = op.input("weight");
  Value* bias = op.optional_input("bias");
  formats::require_rank(weights, 2, "weights");
  if (!is_float(x->dtype())) {
    Value* y = formats::multiply_matrices(builder, x, formats::transpose_matrix(builder, weights));
    return bias ? ops::binary(builder, BinaryFunction::kAdd, y, bias) : y;
  }
  const bool is_vector = x->rank() == 1;
  Value* y = builder.add(ops::MatMul{.transpose_b = true},
                         {is_vector ? ops::unsqueeze(builder, x, {0}) : x, weights, bias});
  return is_vector ? ops::squeeze(builder, y, {0}) : y;
}

Results matmul(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input("x");
  Value* y = op.input("y");
  if (op.flag("transpose_x") && x->rank() > 1) x = formats::transpose_matrix(builder, x);
  if (op.flag("transpose_y") && y->rank() > 1) {
    if (is_float(x->dtype()) && x->rank() > 1)
      return builder.add(ops::MatMul{.transpose_b = true}, {x, y});
    y = formats::transpose_matrix(builder, y);
  }
  return formats::multiply_matrices(builder, x, y);
}

Results einsum(Operator& op) {
  // Unlike other texts, an equation keeps its capitals.
  const Tensor& equation = formats::constant_data(op.input("equation"), "equation");
  require(equation.dtype() == DType::kString && equation.size() == 1, "its equation is no string");
  return formats::einsum(op.builder(), equation.values<std::string>()[0], op.inputs("values"));
}

/// It has any number of batch axes, and the form that passes fuse.
Results attention(Operator& op) {
  Builder& builder = op.builder();
  Value* queries = op.input("query");
  const auto size = static_cast<double>(formats::fixed_size(queries, -1, "queries"));
  Value* scores = builder.add(ops::MatMul{.transpose_b = true}, {queries, op.input("key")});
  scores = formats::with_number(builder, BinaryFunction::kMultiply, scores, 1 / std::sqrt(size));
  if (Value* mask = op.optional_input("attn_mask")) {
    if (mask->dtype() == DType::kBool) {
      mask = formats::select(builder, mask, ops::scalar(builder, 0, {}),
                             ops::scalar(builder, -std::numeric_limits<double>::infinity(), {}));
    }
    scores = ops::binary(builder, BinaryFunction::kAdd, scores, mask);
  }
  Value* weights = builder.add(ops::Softmax{scores->rank() - 1}, {scores});
  return builder.add(ops::MatMul{}, {weights, op.input("value")});
}

constexpr Rule kRules[] = {
    {"einsum", einsum},
    {"linear", linear},
    {"matmul", matmul},
    {"scaled_dot_product_attention", attention},
};

}  // namespace

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace sanderling::coreml
