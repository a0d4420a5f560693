#pragma once

#include <sanderling/classifier.h>

#include <optional>

#include "vision/messages.h"
#include "vision/resize.h"

namespace sanderling::vision {

/// How an image is arranged in a model's input.
struct ImageInput {
  TensorInfo info;
  Shape shape;  ///< For one image, with no dynamic dimension.
  int width = 0;
  int height = 0;
  int channels = 0;  ///< 1 or 3.
  bool channels_first = false;
  bool is_bgr = false;
  ResizeMode resize = ResizeMode::kStretch;
};

/// Empty if `info` cannot be one grey or colour image.
std::optional<ImageInput> find_image_input(const TensorInfo& info, const Metadata& metadata,
                                           const ClassifierOptions& options, Notices& notices);

/// Fills `tensor` from an image of the input's size. `table` comes from `make_pixel_table`.
void fill_input(const ImageInput& input, const Image& image, const TensorView& table,
                Tensor& tensor, const Deadline& deadline);

}  // namespace sanderling::vision
