#pragma once

#include "ops/image.h"
#include "passes/processing/settings.h"

namespace sanderling::passes {

/// How images are arranged in a model's input, and brought to its size.
struct ImageInput {
  TensorInfo info;
  bool has_batch_axis = false;
  bool has_channel_axis = true;
  bool channels_first = false;
  int channels = 0;  ///< 1 or 3.
  bool is_bgr = false;
  ops::ResizeImage resize = {};
};

/// Whether some layout makes it grey or colour images.
bool may_be_image(const TensorInfo& info);

/// Throws kUnsupported, with its shape, if the input cannot be images in the layout chosen.
ImageInput describe_image_input(const TensorInfo& info, Settings& settings);

}  // namespace sanderling::passes
