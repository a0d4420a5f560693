/// Matrix product, and convolution as one.
///
/// Weights are packed in panels of a few vectors' columns. The input is read where it lies: each
/// row is a pointer, and its depth is a list of segments at offsets from it, which is how a window
/// of an image becomes a row without a copy. A tile of rows by one panel stays in registers from
/// the bias to the stored result. Depth is counted in words, whatever they hold.
///
/// A panel holds one word of bias for each of its lanes; for integers, one float scale for each;
/// and then, for each word of depth, one word for each lane.
#pragma once

#include <array>
#include <span>

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

struct GemmCall {
  std::span<const std::byte* const> rows;
  std::span<const std::int64_t> segment_offsets;  ///< In bytes.
  std::int64_t segment_words;
  const std::byte* panel;  ///< Aligned to a vector.
  std::int64_t columns;    ///< They reach into the panel's last vector.
  std::byte* output;
  std::int64_t output_stride;  ///< In elements.
  const float* residual;       ///< Laid out like a float output and added to it, unless null.
  OutputRange range;
  /// Memory to draw into the cache meanwhile.
  std::span<const std::byte> upcoming = {};
  /// Stores integer sums as int32, and leaves the scales and the range out.
  bool keeps_sums = false;
};

struct GemmKernels {
  static constexpr int kMaxVectors = 4;
  int lanes;
  int usual_panel;   ///< In vectors.
  int widest_panel;  ///< A wider one is slower, but faster than a single vector left over.
  /// Indexed by a panel's vectors less one.
  std::array<void (*)(const GemmCall& call), kMaxVectors> multiply;
};

/// A word is a float.
GemmKernels float_gemm(InstructionSet set);
/// A word is two floats, so a vector holds half as many columns, and widths such as 8 or 24 fill
/// it.
GemmKernels float_pair_gemm(InstructionSet set);
/// A word is two bfloat16, but biases and results are float32. Needs kAvx512Bf16.
GemmKernels bfloat16_gemm(InstructionSet set);
/// For a few columns of floats. A panel is one column, so the depth fills the vectors instead.
GemmKernels float_dots(InstructionSet set);
/// A word is two int16, and results are uint8. Each sum, and it times its scale, must fit in int32.
GemmKernels word_gemm(InstructionSet set);
/// Likewise with four uint8 inputs and four int8 weights. Needs has_dot_product().
GemmKernels byte_gemm(InstructionSet set);

}  // namespace sanderling::kernels
