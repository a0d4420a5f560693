/// Matrix operators that MatMul cannot express.
#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, floats whose last two axes are square matrices. Those axes are removed.
struct Determinant {
  static constexpr std::string_view kName = "determinant";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a and b, as for MatMul, but plain integers of one type. Sums wrap around.
struct WrappingMatMul {
  static constexpr std::string_view kName = "wrapping_matmul";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
