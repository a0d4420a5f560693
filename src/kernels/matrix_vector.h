/// Float products with one row, and quantised weights that stay so in memory.
///
/// One row gives a register tile too few sums to hide the latency of each addition, so a wide
/// kernel takes several panels at once. A narrow panel is either multiplied as it is read, or
/// widened for the kernels of gemm.h. Every way adds in the same order, and gives the same bits.
#pragma once

#include "kernels/gemm.h"

namespace sanderling::kernels {

/// A narrow panel holds a float bias for each lane. Then, for each block of depth, come a float
/// scale for each lane, a byte of zero point for each, and the unsigned weights: for each step of
/// depth a byte for each lane or, as nibbles, for each two steps, the first in the low half.
struct NarrowFormat {
  std::int64_t depth;
  std::int64_t block;  ///< The last may be shorter.
  bool has_nibbles;

  /// For each lane of a block of this many steps.
  std::int64_t block_bytes(std::int64_t steps) const {
    return kBlockHeaderBytes + (has_nibbles ? (steps + 1) / 2 : steps);
  }
  static constexpr std::int64_t kBlockHeaderBytes = sizeof(float) + 1;
};

/// The calls have one row of one segment.
struct MatrixVectorKernels {
  int wide_panels;
  /// Takes that many float panels of the usual width, which lie one after another and are full.
  void (*multiply_wide)(const GemmCall& call);
  /// Both are indexed by a panel's vectors less one.
  std::array<void (*)(const GemmCall& call, const NarrowFormat& format), GemmKernels::kMaxVectors>
      multiply_narrow;
  std::array<void (*)(const std::byte* narrow, const NarrowFormat& format, float* panel),
             GemmKernels::kMaxVectors>
      widen;
};
MatrixVectorKernels matrix_vector_kernels(InstructionSet set);

}  // namespace sanderling::kernels
