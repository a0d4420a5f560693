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
#include <cstring>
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
/// The panel's weights must have been through arrange_word_weights().
GemmKernels word_gemm(InstructionSet set);
/// Likewise with four uint8 inputs, less kByteInputOffset, and four int8 weights as they are
/// packed. Needs has_dot_product().
GemmKernels byte_gemm(InstructionSet set);

/// Arm's `sdot` takes signed inputs.
inline constexpr std::int32_t kByteInputOffset = kIsArm ? 128 : 0;

/// Arm widens half a vector at a time. So there, the first int16 of each lane moves to the
/// vector's low half, and the second to its high half.
inline void arrange_word_weights(std::span<std::byte> weights) {
  if constexpr (!kIsArm) return;
  std::array<std::int16_t, 8> halves;
  for (std::size_t first = 0; first < weights.size(); first += sizeof(halves)) {
    std::memcpy(halves.data(), &weights[first], sizeof(halves));
    halves = {halves[0], halves[2], halves[4], halves[6],
              halves[1], halves[3], halves[5], halves[7]};
    std::memcpy(&weights[first], halves.data(), sizeof(halves));
  }
}

}  // namespace sanderling::kernels
