#include <algorithm>
#include <array>
#include <numbers>

#include "passes/float_match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using ops::Unary;
using enum ops::Unary::Function;
using enum ops::Binary::Function;

/// x, if y is x / 6.
Value* before_sixth(const Value* y) {
  Value* x = operand_beside(kDivide, 6, y);
  return x ? x : operand_beside(kMultiply, 1.0 / 6, y);
}

/// x, if y is clamp(x + 3, 0, 6) and nothing else uses its parts.
Value* before_ramp(Value* y) {
  const auto clamp = made_in_float(kClamp, sole_use(y));
  if (!clamp || clamp->alpha != 0 || clamp->beta != 6) return nullptr;
  return operand_beside(kAdd, 3, sole_use(clamp.input()));
}

bool is_hard_sigmoid_of(Value* y, const Value* x) {
  const auto gate = made_in_float(kHardSigmoid, sole_use(y));
  return gate.input() == x && is_near(gate->alpha, 1.0 / 6) && gate->beta == 0.5F;
}

/// x * sigmoid(x)
Value* swish(Rewriter& rewriter, const Node& node) {
  return either_order(made_in_float(kMultiply, node.output()), [&](Value* x, Value* gate) {
    const bool found = made_in_float(kSigmoid, sole_use(gate)).input() == x;
    return found ? rewriter.add(Unary{kSwish}, {x}) : nullptr;
  });
}

/// ramp(x) / 6
Value* hard_sigmoid(Rewriter& rewriter, const Node& node) {
  Value* x = before_ramp(before_sixth(node.output()));
  return x ? rewriter.add(Unary{kHardSigmoid, 1.0F / 6, 0.5F}, {x}) : nullptr;
}

/// x * hard_sigmoid(x), (x / 6) * ramp(x) or (x * ramp(x)) / 6
Value* hard_swish(Rewriter& rewriter, const Node& node) {
  Value* x = either_order(made_in_float(kMultiply, node.output()), [](Value* a, Value* b) {
    if (is_hard_sigmoid_of(b, a)) return a;
    return before_sixth(sole_use(a)) == before_ramp(b) ? before_ramp(b) : nullptr;
  });
  if (!x) {
    x = either_order(made_in_float(kMultiply, sole_use(before_sixth(node.output()))),
                     [](Value* a, Value* b) { return before_ramp(b) == a ? a : nullptr; });
  }
  return x ? rewriter.add(Unary{kHardSwish}, {x}) : nullptr;
}

/// The factors of y, if it is a product of three, and nothing else uses the inner one.
std::optional<std::array<Value*, 3>> three_factors(const Value* y) {
  const auto outer = made_in_float(kMultiply, y);
  for (const int side : {0, 1}) {
    const auto inner = made_in_float(kMultiply, sole_use(outer.input(side)));
    if (inner) return std::array{inner.input(0), inner.input(1), outer.input(1 - side)};
  }
  return std::nullopt;
}

bool is_cube_of(const Value* y, const Value* x) {
  const auto factors = three_factors(y);
  return factors && std::ranges::count(*factors, x) == 3;
}

/// Whether y is sqrt(2 / pi) * (x + 0.044715 * x * x * x).
bool is_gelu_cubic_of(Value* y, Value* x) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const auto sum = made_in_float(kAdd, operand_beside(kMultiply, kSlope, y));
  return either_order(sum, [&](Value* a, Value* b) {
           return a == x && is_cube_of(operand_beside(kMultiply, 0.044715, b), x) ? x : nullptr;
         }) != nullptr;
}

/// The GELU whose x / 2 is multiplied by `gate`, if any.
std::optional<Unary> gelu_with_gate(Value* gate, Value* x) {
  const Value* curve = operand_beside(kAdd, 1, sole_use(gate));
  if (const auto erf = made_in_float(kErf, curve)) {
    const bool found = operand_beside(kDivide, std::numbers::sqrt2, erf.input()) == x ||
                       operand_beside(kMultiply, 1 / std::numbers::sqrt2, erf.input()) == x;
    if (found) return Unary{kGelu};
  }
  if (is_gelu_cubic_of(made_in_float(kTanh, curve).input(), x)) return Unary{kGeluTanh};
  return std::nullopt;
}

/// x * 0.5 * (1 + erf(x / sqrt(2))) in any order, or the same with the tanh of a cubic
Value* gelu(Rewriter& rewriter, const Node& node) {
  const auto factors = three_factors(node.output());
  if (!factors) return nullptr;
  std::array order = {0, 1, 2};
  do {
    Value* x = (*factors)[order[0]];
    if (scalar_value((*factors)[order[1]]) != 0.5 || x->rank() != node.output()->rank()) continue;
    if (const auto function = gelu_with_gate((*factors)[order[2]], x))
      return rewriter.add(*function, {x});
  } while (std::ranges::next_permutation(order).found);
  return nullptr;
}

/// Squares and cubes are cheaper as products.
Value* small_power(Rewriter& rewriter, const Node& node) {
  const auto power = made_in_float(kPower, node.output());
  const std::optional<double> exponent = scalar_value(power.input(1));
  Value* x = power.input(0);
  if ((exponent != 2 && exponent != 3) || x->rank() != node.output()->rank()) return nullptr;
  Value* square = rewriter.add(ops::Binary{kMultiply}, {x, x});
  return exponent == 2 ? square : rewriter.add(ops::Binary{kMultiply}, {square, x});
}

}  // namespace

void recognize_activations(Graph& graph, const Stop& stop) {
  rewrite(graph, {small_power, swish, hard_sigmoid, hard_swish, gelu}, stop);
}

}  // namespace sanderling::passes
