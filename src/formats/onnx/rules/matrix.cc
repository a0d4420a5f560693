#include "formats/onnx/rules/shared.h"
#include "ops/matmul.h"

namespace sanderling::onnx {
namespace {

Results matmul(Operator& op) { return multiply_matrices(op.builder(), op.input(0), op.input(1)); }

Value* scaled(Builder& builder, Value* x, float factor) {
  return factor == 1 ? x : formats::with_number(builder, BinaryFunction::kMultiply, x, factor);
}

Results gemm(Operator& op) {
  Builder& builder = op.builder();
  Value* a = op.input(0);
  Value* b = op.input(1);
  formats::require_rank(a, 2, "first input");
  formats::require_rank(b, 2, "second input");
  if (op.flag("transA")) a = formats::transpose_matrix(builder, a);
  const ops::MatMul product{op.flag("transB")};
  const float alpha = op.real("alpha", 1);
  const float beta = op.real("beta", 1);
  Value* c = op.has_input(2) && beta != 0 ? scaled(builder, op.input(2), beta) : nullptr;
  if (c != nullptr && alpha == 1 && is_column_bias(c, b, product.transpose_b)) {
    return builder.add(product, {a, b, formats::flatten(builder, c)});
  }
  Value* y = scaled(builder, builder.add(product, {a, b}), alpha);
  return c == nullptr ? y : ops::binary(builder, BinaryFunction::kAdd, y, c);
}

constexpr Rule kRules[] = {
    {"Gemm", gemm},
    {"MatMul", matmul},
};

}  // namespace

Value* multiply_matrices(Builder& builder, Value* a, Value* b, const Result& result) {
  Integers added_axes;
  if (a->rank() == 1) {
    a = ops::unsqueeze(builder, a, {0});
    added_axes.push_back(-2);
  }
  if (b->rank() == 1) {
    b = ops::unsqueeze(builder, b, {1});
    added_axes.push_back(-1);
  }
  Value* y = builder.add(ops::MatMul{}, {a, b}, result);
  return added_axes.empty() ? y : ops::squeeze(builder, y, added_axes);
}

bool is_column_bias(const Value* c, const Value* b, bool transpose_b) {
  const Dim& columns = b->shape()[transpose_b ? 0 : 1];
  return c->shape() == Dims{columns} || c->shape() == Dims{1, columns};
}

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace sanderling::onnx
