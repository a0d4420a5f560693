/// Weights packed as kernels/gemm.h describes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/filter.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "kernels/gemm.h"

namespace sanderling::cpu {

/// Bounds the columns of an operand that is not constant, and so its list of panels.
inline constexpr std::int64_t kMostRunTimeColumns = 1 << 24;

/// Cuts columns into panels of nearly equal widths.
std::vector<Range> cut_into_panels(std::int64_t columns, const kernels::GemmKernels& gemm);

struct Panel {
  Range columns;
  std::int64_t first_input;  ///< The first input channel of its group.
  int vectors;
  Range bytes;  ///< In the blob.
};

struct PackedWeights {
  enum class Arithmetic { kFloats, kFloatPairs, kBFloats, kWords, kBytes };

  /// `segments` cuts the depth into equal parts, each of which is padded to whole words. Null if
  /// the filter's integer sums might overflow.
  static std::optional<PackedWeights> pack(const Filter& filter, std::int64_t groups,
                                           std::int64_t segments, const Target& target);

  bool has_integers() const {
    return arithmetic == Arithmetic::kWords || arithmetic == Arithmetic::kBytes;
  }
  std::int64_t word_bytes() const { return arithmetic == Arithmetic::kFloatPairs ? 8 : 4; }
  /// The size of one input as the kernel reads it.
  std::int64_t element_size() const;
  std::span<const std::byte> bytes_of(const Panel& panel) const {
    return blob.bytes.subspan(panel.bytes.first, panel.bytes.count);
  }

  bool takes_dots() const { return gemm.lanes == 1; }
  /// The size that the blob has as the kernels of gemm.h read it.
  std::int64_t wide_bytes() const;

  Arithmetic arithmetic;
  kernels::GemmKernels gemm;
  std::int64_t segments;
  std::int64_t segment_length;
  std::int64_t segment_words = 0;
  /// If set, the panels are as kernels/matrix_vector.h describes.
  std::optional<kernels::NarrowFormat> narrow = {};
  std::vector<Panel> panels = {};
  Blob blob = {};
};

}  // namespace sanderling::cpu
