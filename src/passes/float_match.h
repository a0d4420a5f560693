/// Matchers for formulas that are written out in float32 arithmetic.
#pragma once

#include <cmath>

#include "passes/match.h"

namespace sanderling::passes {

/// Narrower parts each round their result, so together they are not the formula.
template <typename Function>
auto made_in_float(Function function, const Value* value) {
  const auto match = made_by(function, value);
  const bool is_float32 =
      match && value->dtype() == DType::kFloat32 && match.input()->dtype() == DType::kFloat32;
  return is_float32 ? match : decltype(match){};
}

/// Equal but for the last digits that an exporter may have printed.
inline bool is_near(std::optional<double> value, double expected) {
  return value && std::abs(*value - expected) <= 1e-6 * expected;
}

/// x, if y is function(x, constant). The constant must not add axes to x.
inline Value* operand_beside(ops::Binary::Function function, double constant, const Value* y) {
  const auto binary = made_in_float(function, y);
  return either_order(binary, [&](Value* x, const Value* other) -> Value* {
    if (function == ops::Binary::Function::kDivide && x != binary.input(0)) return nullptr;
    return is_near(scalar_value(other), constant) && x->rank() == y->rank() ? x : nullptr;
  });
}

}  // namespace sanderling::passes
