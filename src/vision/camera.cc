#include "vision/camera.h"

#include <array>
#include <cmath>

#include "vision/pixel_rows.h"
#include "vision/pixels.h"

namespace sanderling {
namespace vision {
namespace {

using enum PixelFormat;

/// Rows of `row_bytes`, which the memory is known to hold.
class Plane {
 public:
  Plane() = default;
  Plane(std::string_view name, std::span<const std::uint8_t> memory, std::size_t row_bytes,
        std::size_t rows, std::size_t stride)
      : memory_(memory), rows_(rows), stride_(stride == 0 ? row_bytes : stride) {
    if (stride_ < row_bytes) {
      fail(ErrorCode::kInvalidArgument, "the stride of the {} is {}, but a row takes {} bytes",
           name, stride_, row_bytes);
    }
    if (memory.size() < row_bytes || (memory.size() - row_bytes) / stride_ + 1 < rows) {
      fail(ErrorCode::kWrongByteCount,
           "{} bytes are too few for the {}: {} rows of {} with stride {}", memory.size(), name,
           rows, row_bytes, stride_);
    }
  }

  const std::uint8_t* row(int y) const { return &memory_[y * stride_]; }
  std::size_t stride() const { return stride_; }
  std::span<const std::uint8_t> rest() const {
    return memory_.subspan(std::min(memory_.size(), rows_ * stride_));
  }

 private:
  std::span<const std::uint8_t> memory_;
  std::size_t rows_ = 0;
  std::size_t stride_ = 0;
};

std::size_t halved(std::size_t size) { return (size + 1) / 2; }

std::size_t first_row_bytes(const ImageView& image) {
  const std::size_t width = image.width;
  switch (image.format) {
    case kRgb:
    case kBgr: return 3 * width;
    case kRgba:
    case kBgra: return 4 * width;
    case kYuyv: return 4 * halved(width);
    case kGrey:
    case kNv12:
    case kNv21:
    case kI420: return width;
  }
  fail(ErrorCode::kInvalidArgument, "there is no pixel format {}", static_cast<int>(image.format));
}

/// The pixels or the luma, then any planes of chroma.
std::array<Plane, 3> find_planes(const ImageView& image) {
  std::array<Plane, 3> planes = {
      Plane("pixels", image.pixels, first_row_bytes(image), image.height, image.stride)};
  const bool is_interleaved = image.format == kNv12 || image.format == kNv21;
  if (!is_interleaved && image.format != kI420) return planes;
  const std::size_t samples = is_interleaved ? 2 : 1;
  const std::size_t row_bytes = samples * halved(image.width);
  const std::size_t usual =
      is_interleaved ? std::max(planes[0].stride(), row_bytes) : halved(planes[0].stride());
  const auto chroma = [&](std::span<const std::uint8_t> given, const Plane& before) {
    return Plane("chroma", given.empty() ? before.rest() : given, row_bytes, halved(image.height),
                 image.chroma_stride == 0 ? usual : image.chroma_stride);
  };
  planes[1] = chroma(image.chroma, planes[0]);
  if (!is_interleaved) planes[2] = chroma(image.second_chroma, planes[1]);
  return planes;
}

YuvWeights weights_of(YuvEncoding encoding) {
  const bool is_bt709 = encoding == YuvEncoding::kBt709 || encoding == YuvEncoding::kBt709Full;
  const bool is_full = encoding == YuvEncoding::kBt601Full || encoding == YuvEncoding::kBt709Full;
  const double red = is_bt709 ? 0.2126 : 0.299;
  const double blue = is_bt709 ? 0.0722 : 0.114;
  const double green = 1 - red - blue;
  const double chroma = is_full ? 2 : 2 * 255.0 / 224;
  const auto fixed = [](double weight) {
    return static_cast<int>(std::lround(weight * (1 << YuvWeights::kBits)));
  };
  return {.black = is_full ? 0 : 16,
          .luma = fixed(is_full ? 1 : 255.0 / 219),
          .red_from_v = fixed(chroma * (1 - red)),
          .green_from_u = fixed(-chroma * (1 - blue) * blue / green),
          .green_from_v = fixed(-chroma * (1 - red) * red / green),
          .blue_from_u = fixed(chroma * (1 - blue))};
}

class RowConverter {
 public:
  RowConverter(const ImageView& image, const Rectangle& crop)
      : format_(image.format),
        planes_(find_planes(image)),
        weights_(weights_of(image.yuv)),
        left_(crop.x),
        width_(crop.width),
        samples_(3 * (width_ + 2)) {}

  void convert(int y, std::uint8_t* rgb) {
    const std::uint8_t* row = planes_[0].row(y);
    switch (format_) {
      case kRgb: std::copy_n(row + 3 * left_, 3 * width_, rgb); return;
      case kBgr: bgr_to_rgb(row + 3 * left_, width_, rgb); return;
      case kRgba: rgba_to_rgb(row + 4 * left_, width_, rgb); return;
      case kBgra: bgra_to_rgb(row + 4 * left_, width_, rgb); return;
      case kGrey: grey_to_rgb(row + left_, width_, rgb); return;
      default: convert_yuv(y, rgb);
    }
  }

 private:
  /// Gives each pixel its own chroma first, from the start of the pair that the crop begins in.
  void convert_yuv(int y, std::uint8_t* rgb) {
    const std::size_t first_pair = left_ / 2;
    const std::size_t skipped = left_ % 2;
    const std::size_t pairs = halved(skipped + width_);
    std::uint8_t* u = samples_.data();
    std::uint8_t* v = u + width_ + 2;
    const std::uint8_t* luma = planes_[0].row(y) + left_;
    if (format_ == kYuyv) {
      std::uint8_t* gathered = v + width_ + 2;
      split_yuyv(planes_[0].row(y) + 4 * first_pair, pairs, gathered, u, v);
      luma = gathered + skipped;
    } else if (format_ == kI420) {
      repeat_samples(planes_[1].row(y / 2) + first_pair, pairs, u);
      repeat_samples(planes_[2].row(y / 2) + first_pair, pairs, v);
    } else {
      split_pairs(planes_[1].row(y / 2) + 2 * first_pair, pairs, u, v);
      if (format_ == kNv21) std::swap(u, v);
    }
    yuv_to_rgb(luma, u + skipped, v + skipped, width_, weights_, rgb);
  }

  PixelFormat format_;
  std::array<Plane, 3> planes_;
  YuvWeights weights_;
  std::size_t left_;
  std::size_t width_;
  std::vector<std::uint8_t> samples_;
};

Rectangle crop_of(const ImageView& image) {
  return image.crop.value_or(Rectangle{0, 0, image.width, image.height});
}

}  // namespace

void check_view(const ImageView& image) {
  if (image.width <= 0 || image.height <= 0)
    fail(ErrorCode::kInvalidArgument, "the image is empty: {}x{}", image.width, image.height);
  check_image_size(image.width, image.height);
  find_planes(image);
  const auto [x, y, width, height] = crop_of(image);
  if (x < 0 || y < 0 || width <= 0 || height <= 0 || width > image.width - x ||
      height > image.height - y) {
    fail(ErrorCode::kInvalidArgument, "a crop of {}x{} at {},{} does not lie inside {}x{} pixels",
         width, height, x, y, image.width, image.height);
  }
  if (image.rotation % 90 != 0)
    fail(ErrorCode::kInvalidArgument, "the rotation is {}, but must be a multiple of 90",
         image.rotation);
}

bool is_plain_rgb(const ImageView& image) {
  return image.format == kRgb && !image.crop && image.rotation == 0 &&
         (image.stride == 0 || image.stride == image.width * kPixelBytes);
}

Image convert_to_rgb(const ImageView& image, const Deadline& deadline) {
  constexpr std::array<Turn, 3> kQuarterTurns = {
      {{true, false, true}, {false, true, true}, {true, true, false}}};
  check_view(image);
  const Rectangle crop = crop_of(image);
  RowConverter converter(image, crop);
  Image result = reserve_image(crop.width, crop.height);
  for (int y = 0; y < crop.height; ++y) {
    deadline.check();
    converter.convert(crop.y + y, grow_to_row(result, y));
  }
  const int quarters = (image.rotation / 90 % 4 + 4) % 4;
  if (quarters == 0) return result;
  return apply_turn(result, kQuarterTurns[quarters - 1], deadline);
}

}  // namespace vision

Image to_rgb(const ImageView& image) {
  return vision::explained("cannot convert the image",
                           [&] { return vision::convert_to_rgb(image, {}); });
}

}  // namespace sanderling
