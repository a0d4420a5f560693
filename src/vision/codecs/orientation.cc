#include <libexif/exif-data.h>

#include <array>
#include <memory>

#include "vision/codecs/codecs.h"
#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

constexpr int kFirstTurned = 2;
/// For EXIF orientations 2 to 8.
constexpr std::array<Turn, 7> kTurns = {{{false, true, false},
                                         {false, true, true},
                                         {false, false, true},
                                         {true, false, false},
                                         {true, false, true},
                                         {true, true, true},
                                         {true, true, false}}};

/// 0 if there is none.
int read_orientation(std::string_view exif) {
  if (exif.empty()) return 0;
  const std::string block = std::string(kExifPrefix).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 0;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

Image turn_upright(Image image, std::string_view exif, const Deadline& deadline) {
  const int index = read_orientation(exif) - kFirstTurned;
  if (index < 0 || index >= std::ssize(kTurns)) return image;
  return apply_turn(image, kTurns[index], deadline);
}

}  // namespace sanderling::vision
