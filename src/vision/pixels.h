/// What every stage needs to know of an Image's memory.
#pragma once

#include <sanderling/image.h>

#include <cstddef>
#include <cstdint>

namespace sanderling::vision {

/// Red, green and blue.
inline constexpr std::size_t kPixelBytes = 3;

/// Throws kLimitExceeded if an image of this size is above the documented limits.
void check_image_size(std::int64_t width, std::int64_t height);

/// Throws unless the view has pixels, and its memory holds them all.
void check_view(const ImageView& image);

/// An image with no rows yet. `grow_to_row` adds them, so that a damaged file which claims to be
/// huge costs only the rows that it has.
Image reserve_image(std::int64_t width, std::int64_t height);

/// Row `y`. It is added, black, with those above it, if the image does not reach it yet.
std::uint8_t* grow_to_row(Image& image, int y);

inline const std::uint8_t* row_of(const ImageView& image, int y) {
  return image.pixels.data() + y * (image.stride == 0 ? image.width * kPixelBytes : image.stride);
}

}  // namespace sanderling::vision
