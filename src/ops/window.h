/// The window that slides over the height and width of an NHWC tensor in convolution and pooling.
#pragma once

#include <array>
#include <cstdint>

#include "graph/dim.h"
#include "graph/op.h"

namespace sanderling::ops {

struct WindowAxis {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  /// The distance from its first tap to just past its last.
  std::int64_t span() const { return (size - 1) * dilation + 1; }
  /// The input position under a tap. It may lie in the padding.
  std::int64_t position(std::int64_t output, std::int64_t tap) const {
    return output * stride - pad_before + tap * dilation;
  }

  struct Taps {
    std::int64_t first;
    std::int64_t end;
    std::int64_t count() const { return end - first; }
  };
  /// The taps of one output whose positions lie in [begin, end).
  Taps taps_within(std::int64_t output, std::int64_t begin, std::int64_t end) const;
};

struct Window {
  enum class Padding {
    kExplicit,
    kSameUpper,  ///< Just enough for ceil(input / stride) outputs; an odd cell goes after.
    kSameLower,  ///< The same, with the odd cell before.
  };
  std::array<WindowAxis, 2> axes = {};  ///< Height, then width.
  Padding padding = Padding::kExplicit;
  /// Keeps a last window that overhangs the padding, unless it would start after the input.
  bool ceil_mode = false;

  /// Checks the window, and gives the output's size along `axis` (0 or 1).
  Dim output_size(const InferContext& context, int axis, const Dim& input) const;
  /// The axis with its padding made explicit.
  WindowAxis resolve(int axis, std::int64_t input) const;
};

}  // namespace sanderling::ops
