/// Image files and pixels. The functions are in the vision library.
#pragma once

#include <sanderling/export.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

namespace sanderling {

enum class PixelFormat {
  kRgb,
  kBgr,
  kRgba,  ///< Alpha is ignored.
  kBgra,
  kGrey,
  kNv12,  ///< A plane of luma, then U and V interleaved, one pair for each 2 by 2 pixels.
  kNv21,  ///< The same, with V first.
  kI420,  ///< A plane of luma, one of U and one of V, a sample for each 2 by 2 pixels.
  kYuyv,  ///< Luma, U, luma, V for each two pixels of a row.
};

/// What luma and chroma stand for. Luma is from 16 to 235, or from 0 to 255 where it is "full".
enum class YuvEncoding { kBt601, kBt601Full, kBt709, kBt709Full };

struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// 8-bit pixels, top row first, in memory that someone else keeps alive.
struct ImageView {
  std::span<const std::uint8_t> pixels = {};
  int width = 0;
  int height = 0;
  /// Bytes from one row to the next. 0 means that the rows have no padding.
  std::size_t stride = 0;
  PixelFormat format = PixelFormat::kRgb;
  /// The part to use, in the coordinates of the stored pixels.
  std::optional<Rectangle> crop = {};
  /// Degrees clockwise that make the crop upright: a multiple of 90.
  int rotation = 0;
  YuvEncoding yuv = YuvEncoding::kBt601;
  /// The interleaved plane of NV12 or NV21, or I420's U. Empty means that it follows the luma.
  std::span<const std::uint8_t> chroma = {};
  /// I420's V. Empty means that it follows U.
  std::span<const std::uint8_t> second_chroma = {};
  /// 0 means `stride`, or half of it for I420, rounded up to whole samples.
  std::size_t chroma_stride = 0;
};

/// 8-bit RGB pixels, interleaved, top row first, with no padding.
struct Image {
  std::vector<std::uint8_t> pixels = {};
  int width = 0;
  int height = 0;

  ImageView view() const { return {pixels, width, height}; }
};

/// The view's crop, upright. A chroma sample serves all of its pixels, without interpolation.
SANDERLING_API Image to_rgb(const ImageView& image);

/// Reads a JPEG, PNG, WebP, BMP or GIF file, recognised by its content, and turns it upright as its
/// EXIF orientation says. Throws kInvalidFile if it is damaged, and kLimitExceeded, before
/// decoding, if it has more than 2^28 pixels.
SANDERLING_API Image load_image(const std::filesystem::path& path);

/// The same, from a file's bytes.
SANDERLING_API Image load_image(std::span<const std::byte> bytes);

}  // namespace sanderling
