/// Windows over any number of axes, and transposed convolution, written in the graph's
/// two-dimensional operators. Here x is [batch, spatial axes..., channels], and weights are
/// [output channels, spatial axes..., input channels of one group]. They need not be constant.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/builder.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace sanderling::formats {

/// Like ops::Window, with an entry for each spatial axis.
struct Windows {
  std::vector<ops::WindowAxis> axes;
  ops::Window::Padding padding = ops::Window::Padding::kExplicit;
  bool ceil_mode = false;

  /// Throws unless the sizes, strides and dilations are within the limits, and the pads too if
  /// their sign is ignored.
  void check() const;
  /// The window of one axis as a width, or of two as a height and a width.
  ops::Window plane(std::size_t first, std::size_t count) const;
};

/// Adds the one Conv that a decomposition comes to, and anything elementwise that follows it.
using AddConv = std::function<Value*(const ops::Conv& conv, Value* x, Value* weights, Value* bias)>;
/// Adds the Conv as it is. See Node::result for `result`.
AddConv plain_conv(Builder& builder, std::optional<Encoding> result = std::nullopt);

/// The taps along all but the last two axes become input channels, so quantised sums stay exact.
Value* convolve(Builder& builder, const Windows& windows, std::int64_t groups, Value* x,
                Value* weights, Value* bias, const AddConv& add);

/// Adds x[i] * weights[tap] to the output at `axis.position(i, tap)`. The padding must be explicit:
/// it is what is cut from the output, and a negative amount lengthens that.
///
/// It is one convolution of stride 1, with a block of output channels for each phase of the stride.
Value* convolve_transposed(Builder& builder, const Windows& windows, std::int64_t groups, Value* x,
                           Value* weights, Value* bias, const AddConv& add);

/// Sets the pads of a transposed convolution of x so that it undoes TensorFlow's convolution of a
/// tensor whose shape is the list `output_shape`. Its padding was kSameUpper, or else none.
void fit_to_output_shape(Windows& windows, const Value* x, const Value* output_shape);

/// `attributes` gives all but the window. See Node::result for `result`.
Value* pool(Builder& builder, const Windows& windows, ops::Pool attributes, Value* x,
            const std::optional<Encoding>& result = std::nullopt);

}  // namespace sanderling::formats
