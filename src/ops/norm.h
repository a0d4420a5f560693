#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Normalises each row along the last axis: d / sqrt(mean(d * d) + epsilon) * scale + bias, where
/// d is the row, less its mean if `subtract_mean` holds. Without that it is the RMS norm.
///
/// Operands: x, float; optionally the scale; optionally the bias. Both have the type of x and
/// rank 1, and are as long as a row.
struct Norm {
  static constexpr std::string_view kName = "norm";
  bool subtract_mean;
  float epsilon;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
