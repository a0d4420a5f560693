/// Image files and pixels. The functions are in the vision library.
#pragma once

#include <sanderling/export.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace sanderling {

/// 8-bit RGB pixels, interleaved, top row first, in memory that someone else keeps alive.
struct ImageView {
  std::span<const std::uint8_t> pixels = {};
  int width = 0;
  int height = 0;
  /// Bytes from one row to the next. 0 means that the rows have no padding.
  std::size_t stride = 0;
};

/// 8-bit RGB pixels, interleaved, top row first, with no padding.
struct Image {
  std::vector<std::uint8_t> pixels = {};
  int width = 0;
  int height = 0;

  ImageView view() const { return {pixels, width, height}; }
};

/// Reads a JPEG, PNG or BMP file, recognised by its content, and turns it upright as its EXIF
/// orientation says. Throws kInvalidFile if it is damaged, and kLimitExceeded, before decoding, if
/// it has more than 2^28 pixels.
SANDERLING_API Image load_image(const std::filesystem::path& path);

/// The same, from a file's bytes.
SANDERLING_API Image load_image(std::span<const std::byte> bytes);

}  // namespace sanderling
