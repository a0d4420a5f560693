/// Operators that read an image between its elements. Their channels come first.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x, [batch, channels, spatial axes...]; points, [batch, any axes..., spatial axes],
/// whose coordinates start with that of the last axis. Both are float. Gives [batch, channels,
/// those axes...].
struct Sample {
  static constexpr std::string_view kName = "sample";
  enum class Mode { kNearest, kLinear, kCubic };
  /// What lies beyond an axis. A reflection is about the places -1 and 1.
  enum class Outside { kZeros, kEdge, kReflection };
  enum class Units {
    kEdges,     ///< -1 and 1 are the outer edges of the first and the last element.
    kCenters,   ///< They are the centres of those.
    kElements,  ///< Element i lies at i.
  };
  Mode mode = Mode::kLinear;
  Outside outside = Outside::kZeros;
  Units units = Units::kElements;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, float, of rank 4; regions, [n, 4], as left, top, right and bottom; each region's
/// place in the batch. Cuts each region into cells, and pools evenly spaced samples of each cell.
struct RegionAlign {
  static constexpr std::string_view kName = "region_align";
  std::array<std::int64_t, 2> cells;  ///< Down, then across.
  std::int64_t samples = 0;  ///< Along each side of a cell; 0 for one to each element it spans.
  float scale = 1;           ///< From the regions' units to elements.
  /// Shifts regions by half an element. Without it, they are at least one element wide and high.
  bool half_pixel = true;
  /// In place of the mean of the samples, the greatest of the weighted elements that make them up.
  bool maximum = false;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
