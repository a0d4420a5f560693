#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#include <stb_image.h>

#include <cstdlib>
#include <memory>

#include "vision/codecs/codecs.h"
#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

/// stb takes missing bytes for zeros, so it reads through this, which notices.
struct Source {
  std::string_view unread;
  bool ran_out = false;

  static int read(void* self, char* target, int count) {
    Source& source = *static_cast<Source*>(self);
    source.ran_out = source.unread.empty();
    const std::size_t copied = source.unread.copy(target, count);
    source.unread.remove_prefix(copied);
    return static_cast<int>(copied);
  }
  static void skip(void* self, int count) {
    std::string_view& unread = static_cast<Source*>(self)->unread;
    unread.remove_prefix(std::min<std::size_t>(count, unread.size()));
  }
  static int at_end(void* self) { return static_cast<Source*>(self)->unread.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks kCallbacks = {Source::read, Source::skip, Source::at_end};

[[noreturn]] void fail_truncated(std::string_view format) {
  fail(ErrorCode::kInvalidFile, "the {} is truncated", format);
}

/// Refuses a size that is above the limit, or that the file cannot hold, before stb allocates it.
void check_header(std::string_view format, std::string_view bytes, std::int64_t pixels_per_byte) {
  Source source{bytes};
  int width = 0;
  int signed_height = 0;  // Negative if a BMP's top row comes first.
  const int is_valid =
      stbi_info_from_callbacks(&kCallbacks, &source, &width, &signed_height, nullptr);
  if (source.ran_out) fail_truncated(format);
  const std::int64_t height = std::abs(std::int64_t{signed_height});
  if (is_valid == 0 || width <= 0 || height == 0) {
    fail(ErrorCode::kInvalidFile, "the {} is damaged{}", format,
         format == "BMP" ? ", or compressed, which is not supported" : "");
  }
  check_image_size(width, height);
  if (width * height / pixels_per_byte > std::ssize(bytes)) fail_truncated(format);
}

Image decode_with_stb(std::string_view format, std::string_view bytes, const Deadline& deadline) {
  Source source{bytes};
  Image image;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&kCallbacks, &source, &image.width, &image.height, nullptr,
                               STBI_rgb),
      stbi_image_free);
  if (source.ran_out) fail_truncated(format);
  if (!pixels)
    fail(ErrorCode::kInvalidFile, "the {} is damaged ({})", format, stbi_failure_reason());
  deadline.check();
  image.pixels.assign(pixels.get(), pixels.get() + kPixelBytes * image.width * image.height);
  return image;
}

}  // namespace

Image decode_bmp(std::string_view bytes, const Deadline& deadline) {
  check_header("BMP", bytes, 8);
  return decode_with_stb("BMP", bytes, deadline);
}

Image decode_gif(std::string_view bytes, const Deadline& deadline) {
  check_header("GIF", bytes, 4096);
  return decode_with_stb("GIF", bytes, deadline);
}

}  // namespace sanderling::vision
