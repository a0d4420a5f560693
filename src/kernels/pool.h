/// Pooling of one line of NHWC output. Each kernel takes a table for each tap of the window.
#pragma once

#include "kernels/depthwise.h"

namespace sanderling::kernels {

/// A byte average is `(sum - offset) * scale / divisor`, in steps of the result.
struct AverageScaling {
  std::int32_t offset;
  float scale;
  OutputRange range;
};

struct PoolKernels {
  /// Passes over NaN.
  void (*float_maximum)(const WindowLine& line);
  void (*byte_maximum)(const WindowLine& line);
  /// There is a divisor for each pixel.
  void (*float_average)(const WindowLine& line, const float* divisors);
  void (*byte_average)(const WindowLine& line, const float* divisors,
                       const AverageScaling& scaling);
};

PoolKernels pool_kernels(InstructionSet set);

}  // namespace sanderling::kernels
