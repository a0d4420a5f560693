/// Reductions and softmax along one axis of a block. Strides are in elements.
#pragma once

#include <string_view>

#include "kernels/elementwise.h"

namespace sanderling::kernels {

template <typename Element, typename Result>
using ReduceKernel = void (*)(const Element* input, Extent extent, std::int64_t stride,
                              Result* results);

struct ReduceKernels {
  /// `combine` is "add", "maximum" or "minimum", as in ops::Binary; any other gives null.
  /// The kernel gives a result for each column, or for each row.
  ReduceKernel<float, float> (*down_columns)(std::string_view combine);
  ReduceKernel<float, float> (*along_rows)(std::string_view combine);
  ReduceKernel<std::uint8_t, std::int32_t> add_bytes_down_columns;
};
ReduceKernels reduce_kernels(InstructionSet set);

struct SoftmaxKernels {
  void (*along_rows)(const MapCall& call, float beta);
  void (*down_columns)(const MapCall& call, float beta);
  /// Stores `scale * row + mask` in place. The mask may be null.
  void (*scale_and_mask)(float* row, std::int64_t length, float scale, const float* mask);
};
SoftmaxKernels softmax_kernels(InstructionSet set);

}  // namespace sanderling::kernels
