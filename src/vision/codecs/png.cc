#include <png.h>

#include <array>
#include <csetjmp>

#include "vision/codecs/codecs.h"
#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, leave, ignore_warning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image decode(const Deadline& deadline) {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] { read_header(); });
    Image image =
        reserve_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    int passes = 0;
    guarded([&] { passes = ask_for_rgb(); });
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < image.height; ++y) {
        deadline.check();
        std::uint8_t* row = grow_to_row(image, y);
        guarded([&] { png_read_row(png_, row, nullptr); });
      }
    }
    guarded([&] { png_read_end(png_, info_); });
    return turn_upright(std::move(image), exif(), deadline);
  }

 private:
  void read_header() {
    png_set_read_fn(png_, this, read);
    // Our own limits apply, with a clearer message.
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Text and colour profiles are of no use here, and can inflate to any size.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png_, info_);
  }

  /// Returns how many times the rows must be read.
  int ask_for_rgb() {
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  std::string_view exif() const {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    png_get_eXIf_1(png_, info_, &size, &data);
    return {reinterpret_cast<const char*>(data), size};
  }

  /// libpng fails by a long jump, so `calls` must hold nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (is_truncated_) fail(ErrorCode::kInvalidFile, "the PNG is truncated");
      fail(ErrorCode::kInvalidFile, "the PNG is damaged ({})", reason_.data());
    }
    calls();
  }

  static void read(png_structp png, png_bytep target, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.is_truncated_ = count > self.unread_.size();
    if (self.is_truncated_) png_longjmp(png, 1);
    self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(target), count));
  }

  static void leave(png_structp png, png_const_charp message) {
    auto& reason = static_cast<PngDecoder*>(png_get_error_ptr(png))->reason_;
    std::string_view(message).copy(reason.data(), reason.size() - 1);
    png_longjmp(png, 1);
  }

  static void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  std::string_view unread_;
  bool is_truncated_ = false;
  std::array<char, 200> reason_ = {};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(std::string_view bytes, const Deadline& deadline) {
  return PngDecoder(bytes).decode(deadline);
}

}  // namespace sanderling::vision
