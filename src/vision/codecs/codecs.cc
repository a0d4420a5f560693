#include "vision/codecs/codecs.h"

#include <array>

#include "vision/read_file.h"

namespace sanderling {
namespace vision {
namespace {

constexpr std::size_t kMaxFileMebibytes = 1024;

struct Codec {
  std::string_view name;
  std::string_view magic;
  /// Null for a format that is recognised only to name it in the error.
  Image (*decode)(std::string_view, const Deadline&) = nullptr;
  std::size_t magic_offset = 0;
};

constexpr std::array kCodecs = {
    Codec{"JPEG", "\xFF\xD8\xFF", decode_jpeg},
    Codec{"PNG", "\x89PNG", decode_png},
    Codec{"BMP", "BM", decode_bmp},
    Codec{"GIF", "GIF8", decode_gif},
    Codec{"TIFF", {"II*\0", 4}},
    Codec{"TIFF", {"MM\0*", 4}},
    Codec{"WebP", "WEBP", decode_webp, 8},
    Codec{"HEIC", "ftyphei", nullptr, 4},
    Codec{"AVIF", "ftypavi", nullptr, 4},
};

Image decode(std::string_view bytes, const Deadline& deadline) {
  if (bytes.empty()) fail(ErrorCode::kInvalidFile, "it is empty");
  for (const Codec& codec : kCodecs) {
    if (!bytes.substr(std::min(codec.magic_offset, bytes.size())).starts_with(codec.magic))
      continue;
    if (codec.decode) return codec.decode(bytes, deadline);
    fail(ErrorCode::kUnsupported, "it is in {} format; convert it to JPEG or PNG", codec.name);
  }
  fail(ErrorCode::kInvalidFile, "it is not a JPEG, PNG, WebP, BMP or GIF image");
}

}  // namespace

Image read_image(const std::filesystem::path& path, const Deadline& deadline) {
  return explained(fmt::format("cannot read the image '{}'", path.string()),
                   [&] { return decode(read_file(path, kMaxFileMebibytes, deadline), deadline); });
}

Image read_image(std::span<const std::byte> bytes, const Deadline& deadline) {
  const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return explained("cannot read the image from memory", [&] { return decode(file, deadline); });
}

}  // namespace vision

Image load_image(const std::filesystem::path& path) { return vision::read_image(path, {}); }
Image load_image(std::span<const std::byte> bytes) { return vision::read_image(bytes, {}); }

}  // namespace sanderling
