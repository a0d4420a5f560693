#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/op.h"
#include "graph/type.h"

namespace sanderling::ops {

/// Operands: x; axes, which may be negative or repeated. No axes means no reduction. Booleans
/// have a maximum and a minimum.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  enum class Function { kSum, kMean, kProduct, kMaximum, kMinimum, kLogSumExp };
  Function function;
  bool keep_dims = true;

  /// For each axis of a tensor of this rank, whether `axes` names it.
  static std::vector<bool> reduced_axes(std::span<const std::int64_t> axes, int rank);
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// A quantised mean, in steps of the result, from the exact sum of the values less their zero
/// point.
inline float quantized_mean(float sum, float count, float input_scale, float result_scale) {
  return sum * (input_scale / result_scale) / count;
}

}  // namespace sanderling::ops
