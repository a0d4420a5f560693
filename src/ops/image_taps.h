/// A ResizeImage as two passes of weighted sums, in the fixed point of Pillow 13 or OpenCV.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/image_tap.h"
#include "ops/image.h"

namespace sanderling::ops {

/// How one axis of an image lands in the result.
struct AxisTaps {
  std::int64_t padding = 0;  ///< Before the pixels that come from the image.
  std::vector<ImageTap> taps = {};
  std::vector<std::int32_t> starts = {0};  ///< Where each pixel's taps begin, and the last's end.
  TapRounding rounding = {};

  std::int64_t count() const { return std::ssize(starts) - 1; }
  std::span<const ImageTap> taps_of(std::int64_t pixel) const {
    return {taps.data() + starts[pixel], taps.data() + starts[pixel + 1]};
  }
};

struct ResizePlan {
  std::array<AxisTaps, 2> axes;  ///< Down, then across.
  bool goes_down_first = false;
};

ResizePlan plan_resize(const ResizeImage& op, std::int64_t height, std::int64_t width);

}  // namespace sanderling::ops
