/// What every stage needs to know of an Image's memory.
#pragma once

#include <sanderling/image.h>

#include <cstddef>
#include <cstdint>

#include "vision/deadline.h"

namespace sanderling::vision {

/// Red, green and blue.
inline constexpr std::size_t kPixelBytes = 3;

/// Throws kLimitExceeded if an image of this size is above the documented limits.
void check_image_size(std::int64_t width, std::int64_t height);

/// An image with no rows yet. `grow_to_row` adds them, so that a damaged file which claims to be
/// huge costs only the rows that it has.
Image reserve_image(std::int64_t width, std::int64_t height);

/// Row `y`. It is added, black, with those above it, if the image does not reach it yet.
std::uint8_t* grow_to_row(Image& image, int y);

/// Where an upright pixel is stored: swap its coordinates, then count them from the far sides.
struct Turn {
  bool swap_axes;
  bool from_right;
  bool from_bottom;
};

Image apply_turn(const Image& stored, const Turn& turn, const Deadline& deadline);

}  // namespace sanderling::vision
