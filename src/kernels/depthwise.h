/// Depthwise convolution and pooling of one line of NHWC output.
///
/// The input comes as tables of pointers to pixels, so that padding is just a pointer to a pixel of
/// padding. A depthwise kernel keeps one vector of channels of several neighbouring outputs in
/// registers, and slides the window along them, loading each input once for a row of the window.
#pragma once

#include <span>

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

/// A kernel may read the table entries of this many outputs, times any dilation, beyond the last.
inline constexpr std::int64_t kSpareOutputs = 7;

struct WindowLine {
  /// Output pixel p reads entry `p * stride` of each table and, if its kernel slides, the entries
  /// that follow it for the rest of the window's width.
  std::span<const std::byte* const* const> tables;
  std::int64_t stride;
  std::int64_t pixels;
  std::int64_t channels;
  std::byte* output;
  std::int64_t dilation = 1;  ///< Along the line. Only DepthwiseKernels::dilated heeds it.
};

/// There must be at least a vector of channels. If the last vector would overhang, it moves back to
/// overlap the one before. For each vector, `weights` holds a vector of biases; for integers, one
/// of scales; and one for each tap. An integer weight is an int16 in the low half of its lane.
using DepthwiseKernel = void (*)(const WindowLine& line, const std::byte* weights,
                                 const OutputRange& range);

struct DepthwiseKernels {
  int lanes;
  /// The kernel that slides a window of this width and stride, or null.
  DepthwiseKernel (*sliding)(std::int64_t width, std::int64_t stride);
  /// Slides a dilated window 3 wide by stride 1, along the outputs that lie one dilation apart.
  DepthwiseKernel dilated;
  /// Takes a table for each tap, and so any window.
  DepthwiseKernel general;
};

DepthwiseKernels float_depthwise(InstructionSet set);
/// uint8 in and out. Each sum must fit in int32.
DepthwiseKernels byte_depthwise(InstructionSet set);

}  // namespace sanderling::kernels
