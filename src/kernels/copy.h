/// Copies between layouts.
#pragma once

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

/// Fills adjacent columns of the output from any strides of the input. Strides are in elements.
/// The input need not be aligned.
struct GatherCall {
  const std::byte* input;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::byte* output;
  std::int64_t output_stride;
  Extent extent;
};

using GatherKernel = void (*)(const GatherCall& call);

struct CopyKernels {
  /// The kernel for elements of 1, 2, 4 or 8 bytes; otherwise null.
  GatherKernel (*gather)(std::int64_t element_size);
};
CopyKernels copy_kernels(InstructionSet set);

}  // namespace sanderling::kernels
