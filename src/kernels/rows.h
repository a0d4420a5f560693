/// Kernels on whole rows of floats.
#pragma once

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

/// See ops::Norm.
struct NormCall {
  const float* input;
  const float* scale;  ///< Either may be null.
  const float* bias;
  float* output;
  Extent extent;
  bool subtract_mean;
  float epsilon;
};

/// Output pixel i is `(1 - weight) * pixels[first] + weight * pixels[second]`, or exactly the first
/// if the weight is 0.
struct Blend {
  std::int64_t first;
  std::int64_t second;
  float weight;
};

/// See ops::ScaleSums. Each list has an element for each column.
struct ScaleCall {
  const std::int32_t* sums;
  const std::int32_t* offsets;  ///< This and the bias may be null.
  const float* scales;
  bool has_one_scale;
  const float* bias;
  float* output;
  Extent extent;
};

struct RowKernels {
  void (*normalize)(const NormCall& call);
  void (*blend)(const float* pixels, const Blend* blends, Extent output_extent, float* output);
  void (*scale_sums)(const ScaleCall& call);
};
RowKernels row_kernels(InstructionSet set);

}  // namespace sanderling::kernels
