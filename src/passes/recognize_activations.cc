#include <cmath>

#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using ops::Unary;
using enum ops::Unary::Function;
using enum ops::Binary::Function;

/// Narrower parts each round their result, so together they are not the activation.
template <typename Function>
auto made_in_float(Function function, const Value* value) {
  const auto match = made_by(function, value);
  const bool is_float32 =
      match && value->dtype() == DType::kFloat32 && match.input()->dtype() == DType::kFloat32;
  return is_float32 ? match : decltype(match){};
}

/// Equal but for the last digits that an exporter may have printed.
bool is_near(std::optional<double> value, double expected) {
  return value && std::abs(*value - expected) <= 1e-6 * expected;
}

/// x, if y is function(x, constant). The constant must not add axes to x.
Value* operand_beside(ops::Binary::Function function, double constant, const Value* y) {
  const auto binary = made_in_float(function, y);
  return either_order(binary, [&](Value* x, const Value* other) -> Value* {
    if (function == kDivide && x != binary.input(0)) return nullptr;
    return is_near(scalar_value(other), constant) && x->rank() == y->rank() ? x : nullptr;
  });
}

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

}  // namespace

void recognize_activations(Graph& graph, const Stop& stop) {
  rewrite(graph, {swish, hard_sigmoid, hard_swish}, stop);
}

}  // namespace sanderling::passes
