/// Image files to upright RGB pixels. Alpha is dropped, and colour profiles are ignored.
#pragma once

#include <sanderling/image.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "vision/deadline.h"

namespace sanderling::vision {

/// `load_image`, for a call that can be stopped.
Image read_image(const std::filesystem::path& path, const Deadline& deadline);
Image read_image(std::span<const std::byte> bytes, const Deadline& deadline);

Image decode_jpeg(std::string_view bytes, const Deadline& deadline);
Image decode_png(std::string_view bytes, const Deadline& deadline);
Image decode_bmp(std::string_view bytes, const Deadline& deadline);
/// These two give an animation's first frame.
Image decode_gif(std::string_view bytes, const Deadline& deadline);
Image decode_webp(std::string_view bytes, const Deadline& deadline);

/// A small file, for a thumbnail.
std::string encode_jpeg(const std::uint8_t* rgb, int width, int height);

/// Applies the orientation in `exif`, which starts at its TIFF header. Empty or damaged EXIF data
/// leaves the image as it is.
Image turn_upright(Image image, std::string_view exif, const Deadline& deadline);

/// What comes before the TIFF header in a JPEG file.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

}  // namespace sanderling::vision
