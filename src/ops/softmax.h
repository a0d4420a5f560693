#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, float or quantised with one scale. Gives exp(beta * x), scaled to sum to 1 along an
/// axis, in the node's result encoding.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int axis;  ///< Not negative.
  float beta = 1;

  /// The weight of a stored number that lies `distance` below its row's greatest. A row adds its
  /// weights in order as doubles, and each result is its weight divided by that sum.
  double weight(double distance, float scale) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
