#include <cmath>

#include "formats/indexing.h"
#include "formats/onnx/rules/shared.h"
#include "ops/algebra.h"
#include "ops/matmul.h"

namespace sanderling::onnx {
namespace {

Results matmul(Operator& op) { return multiply_matrices(op.builder(), op.input(0), op.input(1)); }

Value* scaled(Builder& builder, Value* x, float factor) {
  support(is_float(x->dtype()) || (factor == std::trunc(factor) &&
                                   factor >= static_cast<float>(integer_range(x->dtype()).lowest)),
          "a factor of {} for {}", factor, to_string(x->dtype()));
  return factor == 1 ? x : formats::with_number(builder, BinaryFunction::kMultiply, x, factor);
}

/// Gemm's product. `bias` may be null, and must be for integers.
Value* multiply_by_matrix(Builder& builder, Value* a, Value* b, bool transpose_b, Value* bias) {
  if (!is_float(a->dtype())) {
    return multiply_matrices(builder, a, transpose_b ? formats::transpose_matrix(builder, b) : b);
  }
  const bool is_vector = a->rank() == 1;
  std::vector operands = {is_vector ? ops::unsqueeze(builder, a, {0}) : a, b};
  if (bias != nullptr) operands.push_back(formats::flatten(builder, bias));
  Value* y = builder.add(ops::MatMul{transpose_b}, std::move(operands));
  return is_vector ? ops::squeeze(builder, y, {0}) : y;
}

Results gemm(Operator& op) {
  Builder& builder = op.builder();
  Value* a = op.input(0);
  Value* b = op.input(1);
  if (op.opset() < 29) formats::require_rank(a, 2, "first input");
  formats::require_rank(b, 2, "second input");
  if (op.flag("transA") && a->rank() != 1) a = formats::transpose_matrix(builder, a);
  const bool transpose_b = op.flag("transB");
  const float alpha = op.real("alpha", 1);
  const float beta = op.real("beta", 1);
  Value* c = op.has_input(2) && beta != 0 ? scaled(builder, op.input(2), beta) : nullptr;
  require(c == nullptr || c->rank() <= a->rank(), "the third input has more axes than the product");
  if (c != nullptr && alpha == 1 && is_float(c->dtype()) && is_column_bias(c, b, transpose_b)) {
    return multiply_by_matrix(builder, a, b, transpose_b, c);
  }
  Value* y = scaled(builder, multiply_by_matrix(builder, a, b, transpose_b, nullptr), alpha);
  return c == nullptr ? y : ops::binary(builder, BinaryFunction::kAdd, y, c);
}

/// Multiplies every row by every group's matrix, and then picks the products that are asked for.
Results grouped_matmul(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* groups = op.input(2);
  formats::require_rank(x, 2, "input");
  formats::require_rank(op.input(1), 3, "weights");
  formats::require_rank(groups, 2, "group indices");
  Value* products = builder.add(ops::MatMul{op.flag("transB")}, {x, op.input(1)});
  Value* y = formats::take(builder, products, {groups, formats::coordinates(builder, x, 0)},
                           ops::Bounds::kStrict);
  if (!op.has_input(3)) return y;
  formats::require_rank(op.input(3), 2, "bias");
  return ops::binary(builder, BinaryFunction::kAdd, y,
                     formats::take(builder, op.input(3), {groups}, ops::Bounds::kStrict));
}

Results einsum(Operator& op) {
  require(op.has("equation"), "attribute 'equation' is missing");
  return formats::einsum(op.builder(), std::string(op.text("equation", "")), op.inputs());
}

Results determinant(Operator& op) { return op.builder().add(ops::Determinant{}, {op.input(0)}); }

constexpr Rule kRules[] = {
    {"Det", determinant}, {"Einsum", einsum}, {"Gemm", gemm}, {"GroupedMatMul", grouped_matmul},
    {"MatMul", matmul},
};

}  // namespace

bool is_column_bias(const Value* c, const Value* b, bool transpose_b) {
  const Dim& columns = b->shape()[transpose_b ? 0 : 1];
  return c->shape() == Dims{columns} || c->shape() == Dims{1, columns};
}

std::span<const Rule> matrix_rules() { return kRules; }

}  // namespace sanderling::onnx
