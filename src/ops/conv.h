#pragma once

#include <cstdint>
#include <string_view>

#include "ops/epilogue.h"
#include "ops/window.h"

namespace sanderling::ops {

/// Which axis of the weights is which. Weights stay as the file has them until they are packed.
struct WeightAxes {
  int output;
  int height;
  int width;
  int input;  ///< The channels of one group.
};
inline constexpr WeightAxes kOhwi = {0, 1, 2, 3};
inline constexpr WeightAxes kOihw = {0, 2, 3, 1};
inline constexpr WeightAxes kIhwo = {3, 1, 2, 0};

/// Two-dimensional convolution, grouped and depthwise included.
///
/// Operands: x in NHWC; weights of rank 4; optionally a bias for each output channel; then the
/// epilogue's. See product.h for the types they may have.
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window window;  ///< Its sizes must be those of the weights.
  WeightAxes weight_axes = kOhwi;
  std::int64_t groups = 1;
  Epilogue epilogue = {};

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
