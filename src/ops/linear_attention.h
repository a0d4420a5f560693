#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Attention as a recurrence. Each head has a state matrix S, and for each token in turn:
///
///     S = decay * S                              (if there is a decay)
///     u = rate * (value - transpose(S) * key)    (if there is a rate; else u = value)
///     S = S + key * transpose(u)
///     result = transpose(S) * query
///
/// Operands, all float32: queries [batch, length, query heads, rows], of which each group of
/// neighbours reads one head; keys [batch, length, heads, rows]; values [batch, length, heads,
/// columns]; the first state [batch, heads, rows, columns]; optionally the decay, shaped like the
/// keys; optionally the rates [batch, length, heads].
///
/// Gives the results [batch, length, query heads, columns] and the last state.
struct LinearAttention {
  static constexpr std::string_view kName = "linear_attention";
  /// Also gives the state after each token: [batch, length, heads, rows, columns].
  bool keep_states = false;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
