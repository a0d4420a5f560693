/// Changes of type beyond Cast, which is in elementwise.h.
#pragma once

#include <sanderling/tensor.h>

#include <string_view>

#include "base/narrow.h"
#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, plain numbers. Gives their magnitudes as float8_e8m0fnu. See to_power_of_two().
struct CastToPower {
  static constexpr std::string_view kName = "cast_to_power";
  PowerRounding rounding;
  bool saturate;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, not quantised. The same bits as another type, which is not bool. A narrower type
/// adds a last axis for the parts of each element, and a wider one takes such an axis away.
struct BitCast {
  static constexpr std::string_view kName = "bit_cast";
  DType to;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
