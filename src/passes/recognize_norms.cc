// Each rule takes one step, from the root mean square outwards, so every mixture is found.
#include "ops/norm.h"
#include "ops/reduce.h"
#include "passes/float_match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using ops::Norm;
using enum ops::Unary::Function;
using enum ops::Binary::Function;

/// x, if y is the mean of each of its rows, with the axis kept.
Value* before_row_mean(const Value* y) {
  const auto mean = made_by<ops::Reduce>(y);
  if (!mean || mean->function != ops::Reduce::Function::kMean || !mean->keep_dims) return nullptr;
  Value* x = mean.input();
  const std::optional<Integers> axes = constant_list(mean.input(1));
  const bool is_last = x->rank() > 0 && (axes == Integers{-1} || axes == Integers{x->rank() - 1});
  return is_last && x->dtype() == DType::kFloat32 && y->dtype() == DType::kFloat32 ? x : nullptr;
}

/// epsilon, if y is mean(x * x) + epsilon.
std::optional<float> epsilon_beside_mean_square(const Value* y, const Value* x) {
  const Value* epsilon = either_order(made_in_float(kAdd, y), [&](const Value* mean, Value* other) {
    const auto square = made_in_float(kMultiply, before_row_mean(mean));
    return square.input(0) == x && square.input(1) == x ? other : nullptr;
  });
  const std::optional<double> value = scalar_value(epsilon);
  return value && y->rank() == x->rank() ? std::optional(static_cast<float>(*value)) : std::nullopt;
}

/// v, if y is 1 / sqrt(v).
const Value* before_inverse_root(const Value* y) {
  if (const auto root = made_in_float(kRsqrt, y)) return root.input();
  const auto quotient = made_in_float(kDivide, y);
  const bool is_inverse =
      scalar_value(quotient.input(0)) == 1 && quotient.input(1)->rank() == y->rank();
  return made_in_float(kSqrt,
                       is_inverse ? quotient.input(1) : made_in_float(kReciprocal, y).input())
      .input();
}

/// x / sqrt(mean(x * x) + epsilon)
Value* root_mean_square(Rewriter& rewriter, const Node& node) {
  const auto norm_of = [&](Value* x, const Value* variance) -> Value* {
    const std::optional<float> epsilon = x ? epsilon_beside_mean_square(variance, x) : std::nullopt;
    return epsilon ? rewriter.add(Norm{/*subtract_mean=*/false, *epsilon}, {x}) : nullptr;
  };
  if (const auto quotient = made_in_float(kDivide, node.output())) {
    return norm_of(quotient.input(0), made_in_float(kSqrt, quotient.input(1)).input());
  }
  return either_order(made_in_float(kMultiply, node.output()), [&](Value* x, const Value* factor) {
    return norm_of(x, before_inverse_root(factor));
  });
}

/// norm(x - mean(x))
Value* take_mean(Rewriter& rewriter, const Node& node) {
  const auto* norm = node.op.as<Norm>();
  const auto difference = made_in_float(kSubtract, norm ? node.input(0) : nullptr);
  if (!difference || before_row_mean(difference.input(1)) != difference.input(0)) return nullptr;
  Node centered = node;
  centered.op = Norm{/*subtract_mean=*/true, norm->epsilon};
  return rewriter.reapply(centered, difference.input(0));
}

/// norm(x) * scale, and norm(x) + bias
Value* take_scale_or_bias(Rewriter& rewriter, const Node& node) {
  const auto scaled = made_in_float(kMultiply, node.output());
  const std::size_t operand = scaled ? 1 : 2;
  return either_order(
      scaled ? scaled : made_in_float(kAdd, node.output()), [&](Value* y, Value* list) -> Value* {
        const auto norm = made_by<Norm>(sole_use(y));
        if (!norm || norm.input(operand) || norm.input(2) || !list->constant()) return nullptr;
        const Dim& length = y->shape().back();
        if (list->rank() == 0 || list->rank() > y->rank()) return nullptr;
        if (list->shape().back() != length || product(list->shape()) != length) return nullptr;
        Node longer = *norm.node;
        longer.inputs.resize(operand);
        longer.inputs.push_back(
            list->rank() == 1 ? list
                              : rewriter.constant(reshaped(*list->constant(), {length.value()})));
        return rewriter.add_copy(std::move(longer));
      });
}

}  // namespace

void recognize_norms(Graph& graph, const Stop& stop) {
  rewrite(graph, {root_mean_square, take_mean, take_scale_or_bias}, stop);
}

}  // namespace sanderling::passes
