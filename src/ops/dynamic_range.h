/// The two ends of a dynamically quantised product. See the third form in product.h.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, float32. Gives x as uint8 over its own range and zero, then the scale and the zero
/// point, both of rank 0.
struct QuantizeByRange {
  static constexpr std::string_view kName = "quantize_by_range";
  struct Parameters {
    float scale;
    std::int32_t zero_point;
  };

  /// The range includes zero.
  static Parameters for_range(float lowest, float highest);
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: sums, int32; scales; optionally int32 offsets; optionally a bias. All but the first
/// hold one row's worth, or one scale. Gives float32(sum - offset) * scale + bias, rounding at each
/// step. A pass adds it.
struct ScaleSums {
  static constexpr std::string_view kName = "scale_sums";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
