#pragma once

#include <string_view>

#include "ops/window.h"

namespace sanderling::ops {

/// Operands: x in NHWC, float or quantised. A maximum passes over padding and NaN, and keeps the
/// encoding of x. A quantised average follows quantized_mean() in reduce.h.
struct Pool {
  static constexpr std::string_view kName = "pool";
  enum class Function { kMaximum, kAverage };
  Function function;
  Window window;
  /// An average divides by the cells over the input and its padding, not those over the input
  /// alone. What ceil_mode overhangs never counts.
  bool count_padding = false;

  /// What one axis contributes to the divisor of an average. `axis` is resolved for `input`.
  std::int64_t divisor(const WindowAxis& axis, std::int64_t output, std::int64_t input) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
