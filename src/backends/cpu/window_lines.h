#pragma once

#include <functional>
#include <vector>

#include "backends/cpu/patch.h"
#include "backends/step.h"
#include "kernels/depthwise.h"

namespace sanderling::cpu {

/// Lines are cut at multiples of this. A window that slides may be dilated by no more, nor by more
/// than a line's length.
inline constexpr std::int64_t kLineGranule = 8;

struct WindowLineOptions {
  /// The value of each channel in the padding. Its size is that of an element.
  Tensor padding;
  /// Whether the kernel takes a table for each row of the window, and not for each tap.
  bool slides;
  double cycles_per_pixel;
  std::int64_t extra_bytes_per_pixel = 0;
};

/// Where a line lies in the output.
struct LinePlace {
  std::int64_t row;
  Range columns;
  std::int64_t offset;  ///< Of its first element.
  std::byte* extra;     ///< Scratch of `extra_bytes_per_pixel` for each of its pixels.
};

using LineWork = std::function<void(const kernels::WindowLine& line, const LinePlace& place,
                                    const StepMemory& memory)>;

/// A task that builds the pointer tables of kernels/depthwise.h, and gives `work` each line.
Task window_line_task(const WindowGeometry& geometry, const WindowLineOptions& options, int threads,
                      LineWork work);

}  // namespace sanderling::cpu
