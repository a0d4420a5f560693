#include <array>
#include <csetjmp>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "vision/codecs/codecs.h"
#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

/// Each scan is a pass over the whole image. Encoders write about ten.
constexpr int kMaxScans = 500;
constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr std::size_t kInks = 4;

/// After these warnings libjpeg would carry on with made-up pixels.
bool loses_pixels(int warning) {
  return warning == JWRN_JPEG_EOF || warning == JWRN_HIT_MARKER || warning == JWRN_HUFF_BAD_CODE ||
         warning == JWRN_MUST_RESYNC;
}

/// JPEG files hold CMYK inverted, so each value is the light that its ink lets through.
void inks_to_rgb(std::span<const std::uint8_t> inks, std::uint8_t* rgb) {
  for (std::size_t x = 0; x < inks.size(); x += kInks) {
    for (std::size_t colour = 0; colour < kPixelBytes; ++colour) {
      *rgb++ = static_cast<std::uint8_t>((inks[x + colour] * inks[x + 3] + 127) / 255);
    }
  }
}

class JpegDecoder {
 public:
  explicit JpegDecoder(const Deadline& deadline) : deadline_(deadline) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = leave;
    errors_.emit_message = [](j_common_ptr jpeg, int /*level*/) {
      if (loses_pixels(jpeg->err->msg_code)) leave(jpeg);
    };
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      const auto& self = *static_cast<JpegDecoder*>(jpeg->client_data);
      if (self.has_too_many_scans() || self.deadline_.expired()) leave(jpeg);
    };
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Image decode(std::string_view bytes) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    return turn_upright(read_pixels(), exif(), deadline_);
  }

 private:
  Image read_pixels() {
    Image image = reserve_image(jpeg_.image_width, jpeg_.image_height);
    const bool has_inks = jpeg_.out_color_space == JCS_CMYK;
    if (!has_inks) jpeg_.out_color_space = JCS_RGB;
    std::vector<std::uint8_t> inks(has_inks ? image.width * kInks : 0);
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    for (int y = 0; y < image.height; ++y) {
      std::uint8_t* row = grow_to_row(image, y);
      std::uint8_t* target = has_inks ? inks.data() : row;
      guarded([&] { jpeg_read_scanlines(&jpeg_, &target, 1); });
      inks_to_rgb(inks, row);
    }
    return image;
  }

  std::string_view exif() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) return data.substr(kExifPrefix.size());
    }
    return {};
  }

  bool has_too_many_scans() const { return jpeg_.input_scan_number > kMaxScans; }

  /// libjpeg fails by a long jump, so `calls` must hold nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(landing_) != 0) throw_failure();
    calls();
  }

  [[noreturn]] static void leave(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegDecoder*>(jpeg->client_data)->landing_, 1);
  }

  [[noreturn]] void throw_failure() {
    deadline_.check();
    if (has_too_many_scans()) {
      fail(ErrorCode::kLimitExceeded, "the JPEG has more than the limit of {} scans", kMaxScans);
    }
    const int code = errors_.msg_code;
    if (code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (code == JWRN_JPEG_EOF) fail(ErrorCode::kInvalidFile, "the JPEG is truncated");
    std::array<char, JMSG_LENGTH_MAX> reason = {};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), reason.data());
    if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED) {
      fail(ErrorCode::kUnsupported, "this kind of JPEG cannot be read ({})", reason.data());
    }
    fail(ErrorCode::kInvalidFile, "the JPEG is damaged ({})", reason.data());
  }

  const Deadline& deadline_;
  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf landing_ = {};
};

}  // namespace

Image decode_jpeg(std::string_view bytes, const Deadline& deadline) {
  return JpegDecoder(deadline).decode(bytes);
}

}  // namespace sanderling::vision
