/// What the kernels' interfaces share. No kernel reads or writes beyond the elements it is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace sanderling::kernels {

/// The size of a block of elements. Each row's elements are adjacent.
struct Extent {
  std::int64_t rows;
  std::int64_t columns;
};

/// How results are finished in registers. A float is clamped, and NaN passes. An integer sum is
/// scaled, rounded, moved by the zero point and clamped, and then the bounds are stored bytes.
struct OutputRange {
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();
  std::int32_t zero_point = 0;
};

/// The real numbers that bytes stand for. All is in terms of uint8.
struct ByteCoding {
  float scale = 1;
  OutputRange range = {0, 255, 0};
  std::uint8_t flip = 0;  ///< 0x80 if memory holds int8.
};

}  // namespace sanderling::kernels
