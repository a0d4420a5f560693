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

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
