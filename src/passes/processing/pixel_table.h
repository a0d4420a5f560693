/// Normalisation and quantisation, worked out once for each value that a pixel can have.
#pragma once

#include "passes/processing/image_input.h"

namespace sanderling::passes {

/// The input element for each channel and level: [channels, ops::kLevels], in the input's type.
Tensor make_pixel_table(const ImageInput& input, Settings& settings);

}  // namespace sanderling::passes
