/// What the operators with a sliding window share.
#pragma once

#include "formats/channels_first.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {

using formats::to_channels_first;
using formats::to_channels_last;

/// Reads the strides, dilations, pads and auto_pad of a window with these sizes.
formats::Windows read_windows(Operator& op, const Integers& sizes);
/// The same for the kernel_shape over the spatial axes of x. By default it is that of the weights.
formats::Windows read_kernel(Operator& op, const Value* x, const Value* weights = nullptr);

/// The position along a spatial axis of each tap of each window, as int64 of shape
/// [taps..., windows...] but for sizes of 1. The axes of x from `first` on count the windows.
Value* window_places(Builder& builder, const formats::Windows& windows, int axis, Value* x,
                     int first);

}  // namespace sanderling::onnx
