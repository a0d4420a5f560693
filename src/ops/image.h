/// Operators on 8-bit RGB images: uint8 [batch, height, width, 3].
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

inline constexpr std::int64_t kColours = 3;
inline constexpr std::int64_t kLevels = 256;

/// Operands: the images. Gives the same bytes as the library that it is like.
struct ResizeImage {
  static constexpr std::string_view kName = "resize_image";
  enum class Mode {
    kStretch,    ///< Fills the frame, changing the aspect.
    kCrop,       ///< Covers the frame.
    kFit,        ///< Fits inside the frame, at its top left.
    kLetterbox,  ///< Fits inside the frame, at its centre.
  };
  enum class Interpolation { kNearest, kBilinear, kBicubic };
  enum class Library { kPillow, kOpenCv };

  std::array<std::int64_t, 2> size;   ///< Of the result: height, then width.
  std::array<std::int64_t, 2> frame;  ///< No smaller than `size`, which is cut from its centre.
  Mode mode = Mode::kStretch;
  Interpolation interpolation = Interpolation::kBilinear;
  Library like = Library::kPillow;
  /// Where the centre falls between pixels. Otherwise its offset goes to even, as in torchvision.
  bool floors_offset = false;
  std::uint8_t pad_value = 0;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: the images; a table [channels, kLevels] of plain numbers. Each channel of the result
/// is its row's entry for one colour's level or, if there is one channel, for the luma.
struct MapPixels {
  static constexpr std::string_view kName = "map_pixels";
  bool reverses_colours = false;

  /// ITU-R 601, in the fixed point that Pillow uses.
  static int luma(const std::uint8_t* rgb) {
    return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16;
  }

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
