/// Normalisation and quantisation, worked out once for each value that a pixel can have.
#pragma once

#include <sanderling/classifier.h>

#include "vision/image_input.h"
#include "vision/messages.h"

namespace sanderling::vision {

inline constexpr std::size_t kLevels = 256;

/// The input element for each channel and level: [channels, kLevels], in the input's type.
Tensor make_pixel_table(const ImageInput& input, const Metadata& metadata,
                        const ClassifierOptions& options, Notices& notices);

}  // namespace sanderling::vision
