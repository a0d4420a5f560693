#pragma once

#include <string_view>

#include "ops/resize.h"

namespace sanderling::ops {

/// Resizes one axis, in the ways that Resize does not have. It is slower.
///
/// Operands: x, not quantised; the axis's new size; optionally the scale, as one float32, which is
/// by default the ratio of the sizes; and optionally two float32 that say which part of the axis to
/// resize, from 0 for its first element to 1 for its last. They overrule the coordinates.
struct Resample {
  static constexpr std::string_view kName = "resample";
  int axis;  ///< Not negative.
  Resize resize;
  bool cubic = false;         ///< In place of the linear mode.
  float cubic_slope = -0.75;  ///< Of the cubic kernel, one element from its centre.
  bool antialias = false;     ///< Stretches the kernel by as much as the axis shrinks.
  /// Leaves out what lies beyond the axis, where otherwise the edge repeats.
  bool excludes_outside = false;
  bool centered = false;    ///< Shares what rounding the size cuts off between both ends.
  float extrapolation = 0;  ///< The result where the part to resize lies beyond the axis.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Keys' cubic convolution kernel.
double cubic_weight(double distance, double slope);

}  // namespace sanderling::ops
