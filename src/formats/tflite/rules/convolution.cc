// Transposed convolutions, and convolutions over three axes.
#include "formats/convolution.h"

#include <algorithm>

#include "formats/tflite/dynamic_range.h"
#include "formats/tflite/rules/window.h"

namespace sanderling::tflite {
namespace {

formats::AddConv conv_with(const Operator& op, schema::Activation activation) {
  return [&op, activation](const ops::Conv& conv, Value* x, Value* weights, Value* bias) {
    Value* y = is_dynamic_range(x, weights)
                   ? dynamic_range_conv(op.builder(), conv, x, weights, bias, /*asymmetric=*/true)
                   : op.add(conv, {x, weights, bias});
    return op.activate(y, activation);
  };
}

Value* optional_bias(const Operator& op, int index) {
  return op.has_input(index) ? formats::flatten(op.builder(), op.plain_input(index)) : nullptr;
}

/// The weights have their taps from axis 1 on.
template <typename Options>
formats::Windows read_windows(const Options& options, const Value* weights, int count) {
  formats::require_rank(weights, count + 2, "weights");
  const auto size = [&](int axis) { return formats::fixed_size(weights, axis, "weights"); };
  const ops::Window plane = read_window(options, size(count - 1), size(count));
  formats::Windows windows{{plane.axes.begin(), plane.axes.end()}, plane.padding};
  if constexpr (requires { options.stride_depth(); }) {
    windows.axes.insert(windows.axes.begin(),
                        {size(1), options.stride_depth(), options.dilation_depth()});
  }
  return windows;
}

/// The inputs are the output's shape, the weights, x and the bias.
template <typename Options>
Value* transposed(const Operator& op, Value* weights, int count) {
  const Options& options = op.options<Options>();
  formats::Windows windows = read_windows(options, weights, count);
  formats::fit_to_output_shape(windows, op.input(2), op.plain_input(0));
  return formats::convolve_transposed(op.builder(), windows, 1, op.input(2), weights,
                                      optional_bias(op, 3), conv_with(op, options.activation()));
}

Results transpose_conv(Operator& op) {
  return transposed<schema::TransposeConvOptions>(op, op.input(1), 2);
}

Value* volume_weights(const Operator& op, const Integers& order) {
  formats::require_rank(op.input(1), 5, "weights");
  support(is_float(op.input(1)->dtype()), "weights of {}", to_string(op.input(1)->dtype()));
  return formats::transpose(op.builder(), op.input(1), order);
}

Results conv_3d_transpose(Operator& op) {
  return transposed<schema::Conv3DOptions>(op, volume_weights(op, {3, 0, 1, 2, 4}), 3);
}

Results conv_3d(Operator& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  Value* weights = volume_weights(op, {4, 0, 1, 2, 3});
  return formats::convolve(op.builder(), read_windows(options, weights, 3), 1, op.input(0), weights,
                           optional_bias(op, 2), conv_with(op, options.activation()));
}

/// MediaPipe's operator. Its options are three int32: the padding, and the strides across and down.
Results transpose_conv_with_bias(Operator& op) {
  constexpr std::int32_t kSame = 1;
  constexpr std::int32_t kValid = 2;
  const std::span<const std::byte> options = op.custom_options();
  require(options.size() >= 3 * sizeof(std::int32_t), "its options are cut short");
  const auto option = [&](int i) { return load_unaligned<std::int32_t>(options.data(), i); };
  support(option(0) == kSame || option(0) == kValid, "padding {}", option(0));
  Value* weights = op.input(1);
  formats::require_rank(weights, 4, "weights");
  formats::Windows windows;
  for (const int i : {1, 2}) {
    ops::WindowAxis axis{formats::fixed_size(weights, i, "weights"), option(3 - i)};
    const std::int64_t cut = option(0) == kSame ? axis.size - axis.stride : 0;
    axis.pad_before = std::max<std::int64_t>(cut, 0) / 2;
    axis.pad_after = cut - axis.pad_before;
    windows.axes.push_back(axis);
  }
  return formats::convolve_transposed(op.builder(), windows, 1, op.input(0), weights,
                                      optional_bias(op, 2),
                                      conv_with(op, schema::Activation::kNone));
}

constexpr Rule kRules[] = {
    {"CONV_3D", conv_3d},
    {"CONV_3D_TRANSPOSE", conv_3d_transpose},
    {"TRANSPOSE_CONV", transpose_conv},
    {"custom:Convolution2DTransposeBias", transpose_conv_with_bias},
};

}  // namespace

std::span<const Rule> convolution_rules() { return kRules; }

}  // namespace sanderling::tflite
