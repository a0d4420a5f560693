#include <webp/demux.h>

#include <memory>

#include "vision/camera.h"
#include "vision/codecs/codecs.h"
#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

[[noreturn]] void fail_damaged() { fail(ErrorCode::kInvalidFile, "the WebP is damaged"); }

/// The size follows "RIFF", and leaves out those 8 bytes.
bool is_truncated(std::string_view bytes) {
  std::size_t size = 0;
  for (int i = 7; i >= 4; --i) size = size << 8 | static_cast<std::uint8_t>(bytes[i]);
  return bytes.size() < size + 8;
}

std::string_view exif_of(const WebPDemuxer* file) {
  WebPChunkIterator chunk;
  if (WebPDemuxGetChunk(file, "EXIF", 1, &chunk) == 0) return {};
  const std::string_view exif(reinterpret_cast<const char*>(chunk.chunk.bytes), chunk.chunk.size);
  WebPDemuxReleaseChunkIterator(&chunk);
  return exif.substr(exif.starts_with(kExifPrefix) ? kExifPrefix.size() : 0);
}

}  // namespace

Image decode_webp(std::string_view bytes, const Deadline& deadline) {
  if (is_truncated(bytes)) fail(ErrorCode::kInvalidFile, "the WebP is truncated");
  const WebPData data = {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  ImageView canvas = {.format = PixelFormat::kRgba};
  if (WebPGetInfo(data.bytes, data.size, &canvas.width, &canvas.height) == 0) fail_damaged();
  check_image_size(canvas.width, canvas.height);
  // It reads a still image as an animation of one frame.
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info;
  std::uint8_t* pixels = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &pixels, &time) == 0)
    fail_damaged();
  canvas.pixels = {pixels, std::size_t{4} * info.canvas_width * info.canvas_height};
  return turn_upright(convert_to_rgb(canvas, deadline),
                      exif_of(WebPAnimDecoderGetDemuxer(decoder.get())), deadline);
}

}  // namespace sanderling::vision
