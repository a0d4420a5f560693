/// The operators of convolution.h for an x of [batch, channels, spatial axes...].
#pragma once

#include <optional>

#include "formats/convolution.h"

namespace sanderling::formats {

/// Move axis 1 to the back, and back again.
Value* to_channels_last(Builder& builder, Value* x);
Value* to_channels_first(Builder& builder, Value* y);

/// Gives a one-dimensional signal, or the weights for one, a height of 1.
Value* as_image(Builder& builder, Value* x);
/// Undoes as_image() and to_channels_last() on a result that should have this rank.
Value* restore_layout(Builder& builder, Value* y, int rank);

/// The weights are [outputs, inputs of one group, taps...], and have passed through as_image().
Value* convolve_channels_first(Builder& builder, const Windows& windows, std::int64_t groups,
                               Value* x, Value* weights, Value* bias,
                               const std::optional<Encoding>& result = {});
/// The weights are [inputs, outputs of one group, taps...].
Value* convolve_transposed_channels_first(Builder& builder, const Windows& windows,
                                          std::int64_t groups, Value* x, Value* weights,
                                          Value* bias);
Value* pool_channels_first(Builder& builder, Windows windows, const ops::Pool& attributes, Value* x,
                           const std::optional<Encoding>& result = {});

}  // namespace sanderling::formats
