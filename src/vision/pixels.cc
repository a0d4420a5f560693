#include "vision/pixels.h"

#include <cstring>

#include "vision/messages.h"

namespace sanderling::vision {

void check_image_size(std::int64_t width, std::int64_t height) {
  constexpr std::int64_t kMaxSide = 1 << 20;
  constexpr std::int64_t kMaxPixels = 1 << 28;
  if (width <= kMaxSide && height <= kMaxSide && width * height <= kMaxPixels) return;
  fail(ErrorCode::kLimitExceeded, "{}x{} pixels is above the limit of {} in all, or {} a side",
       width, height, kMaxPixels, kMaxSide);
}

Image reserve_image(std::int64_t width, std::int64_t height) {
  check_image_size(width, height);
  Image image{.width = static_cast<int>(width), .height = static_cast<int>(height)};
  image.pixels.reserve(width * height * kPixelBytes);
  return image;
}

std::uint8_t* grow_to_row(Image& image, int y) {
  const std::size_t row_bytes = image.width * kPixelBytes;
  const std::size_t start = y * row_bytes;
  if (image.pixels.size() < start + row_bytes) image.pixels.resize(start + row_bytes);
  return &image.pixels[start];
}

Image apply_turn(const Image& stored, const Turn& turn, const Deadline& deadline) {
  // A square of this side stays in the cache, whichever way it is read.
  constexpr int kBlock = 32;
  Image upright = turn.swap_axes ? reserve_image(stored.height, stored.width)
                                 : reserve_image(stored.width, stored.height);
  constexpr auto kPixel = static_cast<std::ptrdiff_t>(kPixelBytes);
  const std::ptrdiff_t row_bytes = stored.width * kPixel;
  std::ptrdiff_t x_step = turn.from_right ? -kPixel : kPixel;
  std::ptrdiff_t y_step = turn.from_bottom ? -row_bytes : row_bytes;
  if (turn.swap_axes) std::swap(x_step, y_step);
  const std::uint8_t* corner = stored.pixels.data() + (turn.from_right ? row_bytes - kPixel : 0) +
                               (turn.from_bottom ? (stored.height - 1) * row_bytes : 0);
  for (int top = 0; top < upright.height; top += kBlock) {
    deadline.check();
    const int bottom = std::min(top + kBlock, upright.height);
    grow_to_row(upright, bottom - 1);
    for (int left = 0; left < upright.width; left += kBlock) {
      const int right = std::min(left + kBlock, upright.width);
      for (std::ptrdiff_t y = top; y < bottom; ++y) {
        std::uint8_t* row = &upright.pixels[y * upright.width * kPixel];
        for (int x = left; x < right; ++x)
          std::memcpy(row + x * kPixel, corner + y * y_step + x * x_step, kPixelBytes);
      }
    }
  }
  return upright;
}

}  // namespace sanderling::vision
