#pragma once

#include <sanderling/image.h>

#include <cstdint>

#include "vision/deadline.h"

namespace sanderling::vision {

enum class ResizeMode : std::uint8_t {
  kStretch,   ///< Fills the target, changing the aspect.
  kCrop,      ///< Covers the target, and keeps the centre.
  kFit,       ///< Fits inside the target, with black to the right or below.
  kLetterbox  ///< Fits inside the target, centred on black.
};

/// Bilinear, and averaging when it shrinks. Gives the same bytes as Pillow 13.
Image resize(const ImageView& image, int width, int height, ResizeMode mode,
             const Deadline& deadline);

}  // namespace sanderling::vision
