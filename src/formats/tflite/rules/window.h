#pragma once

#include "formats/tflite/rules.h"
#include "ops/window.h"

namespace sanderling::tflite {

/// The window of a convolution's or a pooling's options.
template <typename Options>
ops::Window read_window(const Options& options, std::int64_t height, std::int64_t width) {
  ops::Window window;
  window.axes[0] = {.size = height, .stride = options.stride_height()};
  window.axes[1] = {.size = width, .stride = options.stride_width()};
  if constexpr (requires { options.dilation_height(); }) {
    window.axes[0].dilation = options.dilation_height();
    window.axes[1].dilation = options.dilation_width();
  }
  if (options.padding() == schema::Padding::kValid) return window;
  support(options.padding() == schema::Padding::kSame, "padding {}",
          static_cast<int>(options.padding()));
  window.padding = ops::Window::Padding::kSameUpper;
  return window;
}

}  // namespace sanderling::tflite
