/// Operators that own regions.
#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: a condition of one bool; then the inputs of both regions. Runs region 0 if the
/// condition holds and region 1 if not, and gives that region's outputs.
struct If {
  static constexpr std::string_view kName = "if";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: the first state. While region 0 gives true for the state, region 1 gives the next
/// state, whose sizes may change where the regions' inputs are dynamic. Gives the last state.
struct Loop {
  static constexpr std::string_view kName = "loop";
  static constexpr bool kAllocatesOutputs = true;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
