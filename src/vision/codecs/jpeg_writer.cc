#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

#include "vision/codecs/codecs.h"

namespace sanderling::vision {

std::string encode_jpeg(const std::uint8_t* rgb, int width, int height) {
  constexpr int kQuality = 75;
  const auto append = [](void* file, void* bytes, int count) {
    static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), count);
  };
  std::string file;
  stbi_write_jpg_to_func(append, &file, width, height, 3, rgb, kQuality);
  return file;
}

}  // namespace sanderling::vision
