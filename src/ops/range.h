#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: start, limit and step, each one number of the same type. Gives the list of
/// `start + i * step` that stops short of the limit.
struct CountUp {
  static constexpr std::string_view kName = "count_up";
  /// Finds the length of a list of floats by dividing in float32, not float64.
  bool divides_in_float32 = false;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
