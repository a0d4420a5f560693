#include <cmath>
#include <numeric>

#include "ops/attention.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/softmax.h"
#include "passes/float_match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using namespace ops;
using enum Binary::Function;

bool is_plain_float(const Value* x) { return x && x->encoding() == Encoding{}; }

/// A float product of two run-time operands of one rank, and nothing more.
Match<MatMul> bare_product(const Value* y) {
  const auto product = made_by<MatMul>(y);
  if (!product || product.input(2) || !product->epilogue.empty() || !is_plain_float(y)) return {};
  const auto suits = [&](const Value* x) {
    return is_plain_float(x) && !x->constant() && x->rank() == y->rank();
  };
  return suits(product.input(0)) && suits(product.input(1)) ? product : Match<MatMul>{};
}

/// x, if y is x times or over a moderate number, which joins `scale`. Otherwise y.
Value* take_scale(Value* y, double& scale) {
  const auto quotient = made_in_float(kDivide, sole_use(y));
  const auto take = [&](Value* x, const Value* other) -> Value* {
    const double number = scalar_value(other).value_or(0);
    if (!(std::abs(number) > 1e-6 && std::abs(number) < 1e6) || x->rank() != y->rank())
      return nullptr;
    scale *= quotient ? 1 / number : number;
    return x;
  };
  Value* x = quotient ? take(quotient.input(0), quotient.input(1))
                      : either_order(made_in_float(kMultiply, sole_use(y)), take);
  return x ? x : y;
}

Permutation plain_order(int rank, bool swaps_last_two) {
  Permutation order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (swaps_last_two) std::swap(order[rank - 1], order[rank - 2]);
  return order;
}

/// What y is a transpose of, if that keeps each row's elements adjacent. It joins `order`.
Value* take_transpose(Value* y, Permutation& order) {
  const auto transpose = made_by<Transpose>(y);
  if (!transpose || transpose->permutation[order.back()] != y->rank() - 1) return y;
  order = permute(transpose->permutation, order);
  return transpose.input();
}

/// p, if y is p with 0 for each NaN, and nothing else uses p.
Value* before_zeroing_nan(Value* y) {
  const auto select = made_by<Select>(sole_use(y));
  const auto test = made_by<Compare>(sole_use(select.input(0)));
  Value* p = select.input(2);
  if (!test || test->relation != Compare::Relation::kNotEqual || test.input(0) != p ||
      test.input(1) != p)
    return nullptr;
  return scalar_value(select.input(1)) == 0 && p->rank() == y->rank() && p->uses == 3 ? p : nullptr;
}

/// matmul(softmax(matmul(q, k) * scale + mask), v)
Value* attention(Rewriter& rewriter, const Node& node) {
  const auto outer = bare_product(node.output());
  if (!outer) return nullptr;
  const int rank = node.output()->rank();
  Value* unguarded = before_zeroing_nan(outer.input(0));
  const auto softmax = made_by<Softmax>(unguarded ? unguarded : sole_use(outer.input(0)));
  if (!softmax || softmax->axis != rank - 1 || softmax->beta != 1) return nullptr;

  const auto fuse = [&](Value* scores, Value* mask) -> Value* {
    double scale = 1;
    const auto inner = bare_product(sole_use(take_scale(sole_use(scores), scale)));
    if (!inner || scores->rank() != rank) return nullptr;
    std::vector operands = {inner.input(0), inner.input(1), outer.input(1)};
    std::array orders = {plain_order(rank, false), plain_order(rank, !inner->transpose_b),
                         plain_order(rank, outer->transpose_b)};
    for (const int role : {Attention::kQueries, Attention::kKeys}) {
      operands[role] =
          take_scale(take_transpose(take_scale(operands[role], scale), orders[role]), scale);
    }
    operands[Attention::kValues] =
        take_transpose(operands[Attention::kValues], orders[Attention::kValues]);
    if (mask) operands.push_back(mask);
    return rewriter.add(Attention{static_cast<float>(scale), orders, plain_order(rank, false),
                                  unguarded != nullptr},
                        operands);
  };
  const auto masked = made_in_float(kAdd, sole_use(softmax.input()));
  return masked ? either_order(masked, fuse) : fuse(softmax.input(), nullptr);
}

/// transpose(attention), where each row's elements stay adjacent.
Value* take_last_transpose(Rewriter& rewriter, const Node& node) {
  const auto* transpose = node.op.as<Transpose>();
  const auto fused = made_by<Attention>(sole_use(node.input(0)));
  if (!transpose || !fused || transpose->permutation.back() != node.output()->rank() - 1)
    return nullptr;
  Attention turned = *fused.attributes;
  turned.result_order = permute(turned.result_order, transpose->permutation);
  return rewriter.add(std::move(turned), fused.node->inputs);
}

}  // namespace

void fuse_attention(Graph& graph, const Stop& stop) {
  rewrite(graph, {attention, take_last_transpose}, stop);
}

}  // namespace sanderling::passes
