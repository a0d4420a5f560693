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

struct RowKernels {
  void (*normalize)(const NormCall& call);
  void (*blend)(const float* pixels, const Blend* blends, Extent output_extent, float* output);
};
RowKernels row_kernels(InstructionSet set);

}  // namespace sanderling::kernels
