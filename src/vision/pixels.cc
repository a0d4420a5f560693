#include "vision/pixels.h"

#include "vision/messages.h"

namespace sanderling::vision {

void check_image_size(std::int64_t width, std::int64_t height) {
  constexpr std::int64_t kMaxSide = 1 << 20;
  constexpr std::int64_t kMaxPixels = 1 << 28;
  if (width <= kMaxSide && height <= kMaxSide && width * height <= kMaxPixels) return;
  fail(ErrorCode::kLimitExceeded, "{}x{} pixels is above the limit of {} in all, or {} a side",
       width, height, kMaxPixels, kMaxSide);
}

void check_view(const ImageView& image) {
  if (image.width <= 0 || image.height <= 0) {
    fail(ErrorCode::kInvalidArgument, "the image is empty: {}x{}", image.width, image.height);
  }
  check_image_size(image.width, image.height);
  const std::size_t row_bytes = image.width * kPixelBytes;
  const std::size_t stride = image.stride == 0 ? row_bytes : image.stride;
  if (stride < row_bytes) {
    fail(ErrorCode::kInvalidArgument, "the image's stride is {}, but a row takes {} bytes", stride,
         row_bytes);
  }
  const std::size_t size = image.pixels.size();
  if (size < row_bytes ||
      (size - row_bytes) / stride + 1 < static_cast<std::size_t>(image.height)) {
    fail(ErrorCode::kWrongByteCount, "{} bytes are too few for {}x{} RGB pixels with stride {}",
         size, image.width, image.height, stride);
  }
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

}  // namespace sanderling::vision
