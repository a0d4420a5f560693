#pragma once

#include <string_view>

#include "ops/pool.h"

namespace sanderling::ops {

/// Operands: the floats that were pooled, in NHWC; the gradient at the result. Gives the gradient
/// at the former. A maximum passes all of it to the first greatest element, in row-major order.
struct PoolGradient {
  static constexpr std::string_view kName = "pool_gradient";
  Pool pool;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
