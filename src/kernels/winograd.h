/// The transforms of Winograd's 3 by 3 convolution.
///
/// A square of 2 by 2 or 4 by 4 outputs depends on inputs 2 longer on each side. Transformed, those
/// inputs and the weights give the outputs by one product at each of their 16 or 36 points, in
/// place of 36 or 144. Over channels and squares, each point's products make an ordinary matrix
/// product. The larger square interpolates at 0, 5/8, 3/2, their negatives and infinity, which
/// loses fewer digits than small whole numbers do.
#pragma once

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

/// One square's values at every point: `count` adjacent floats at each, `stride` floats apart. They
/// are aligned to a vector, and may be read and written to the end of their last.
struct Points {
  float* data;
  std::int64_t stride;
  std::int64_t count;
};

/// Where one square's outputs go. Strides are in floats.
struct SquareOutput {
  float* output;
  const float* residual;  ///< Laid out like the output and added to it, unless null.
  const float* bias;
  Extent extent;  ///< Less than a square at the image's edges.
  std::int64_t row_stride;
  std::int64_t column_stride;
  OutputRange range;
};

struct WinogradKernels {
  /// `taps` holds, for each of the 9 in turn, a weight for each value at a point. Their count
  /// is a whole number of vectors.
  void (*transform_weights)(const float* taps, const Points& points);
  /// `pixels` lists the square's inputs by row.
  void (*transform_input)(const float* const* pixels, const Points& points);
  void (*transform_output)(const Points& points, const SquareOutput& square);
};

struct WinogradFamily {
  WinogradKernels two;
  WinogradKernels four;
};
WinogradFamily winograd_family(InstructionSet set);

}  // namespace sanderling::kernels
