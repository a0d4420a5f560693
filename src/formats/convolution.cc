#include "formats/convolution.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/decompose.h"
#include "formats/refusals.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

Value* merge_into_batch(Builder& builder, Value* x) {
  Dims shape = ops::axis_sizes(x);
  shape[1] = shape[0] * shape[1];
  shape.erase(shape.begin());
  return ops::reshape(builder, x, shape);
}

/// Undoes merge_into_batch(x) on y, whose other sizes may differ.
Value* split_batch(Builder& builder, Value* y, Value* x) {
  Dims shape = ops::axis_sizes(x);
  shape.resize(2);
  for (int axis = 1; axis < y->rank(); ++axis) shape.push_back(Dim::symbol(x->rank() + axis));
  const Shape length = {std::ssize(shape)};
  return builder.add(ops::Reshape{}, {y, builder.add_glue(ops::ShapeOf{shape, length}, {x, y})});
}

/// Slides a window along axis 1, and lays its taps side by side within each group of channels.
Value* taps_into_channels(Builder& builder, Value* x, const ops::WindowAxis& axis,
                          std::int64_t groups) {
  require(axis.pad_before >= 0 && axis.pad_after >= 0, "a window's padding is negative");
  constexpr std::int64_t kMostTaps = 1024;  // Each is a node.
  support(axis.size <= kMostTaps, "a window deeper than {}", kMostTaps);
  Integers pads(x->rank() * std::size_t{2});
  pads[1] = axis.pad_before;
  pads[x->rank() + 1] = axis.pad_after;
  x = builder.add(ops::Pad{}, {x, ops::integers(builder, pads)});
  Dims shape = ops::axis_sizes(x);
  require(!shape[1].is_constant() || shape[1].value() >= axis.span(),
          "a window of {} does not fit the padded input", axis.span());
  const Dim channels = shape.back();
  shape.insert(shape.end() - 1, groups);
  shape.back() = floor_divide(channels, groups);
  x = ops::reshape(builder, x, shape);

  const auto list = [&](std::int64_t value) { return ops::integers(builder, {value}); };
  std::vector<Value*> taps;
  for (std::int64_t tap = 0; tap < axis.size; ++tap) {
    const std::int64_t after = (axis.size - 1 - tap) * axis.dilation;
    taps.push_back(builder.add(
        ops::Slice{}, {x, list(tap * axis.dilation), list(after > 0 ? -after : kMaxElements),
                       list(1), list(axis.stride)}));
  }
  x = builder.add(ops::Concat{x->rank() - 1}, std::move(taps));
  shape = ops::axis_sizes(x);
  shape.pop_back();
  shape.back() = shape.back() * ops::axis_sizes(x).back();
  return ops::reshape(builder, x, shape);
}

/// Reshapes weights whose first axis stays whole, and so may have a scale for each element.
Value* reshape_weights(Builder& builder, Value* weights, Dims shape) {
  const auto& quantization = weights->encoding().quantization;
  support(!quantization || (quantization->axis == 0 && quantization->block_size == 0),
          "weights with other scales than one for each output channel");
  Value* plain = ops::reinterpret(builder, weights, nullptr);
  return ops::reinterpret(builder, ops::reshape(builder, plain, std::move(shape)), quantization);
}

/// The order of weights that taps_into_channels() needs.
Value* weights_into_channels(Builder& builder, Value* weights) {
  Integers order = count_up(0, weights->rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end() - 1);
  weights = transpose(builder, weights, order);
  Dims shape = ops::axis_sizes(weights);
  const Dim channels = shape.back();
  shape.pop_back();
  shape.back() = shape.back() * channels;
  return reshape_weights(builder, weights, shape);
}

Value* pool_first_axis(Builder& builder, const Windows& windows, ops::Pool attributes, Value* x) {
  Dims shape = ops::axis_sizes(x);
  const Dim rest = product(std::span(shape).subspan(2));
  attributes.window = windows.plane(0, 1);
  Value* y = builder.add(attributes, {ops::reshape(builder, x, {shape[0], 1, shape[1], rest})});
  shape[1] = Dim::symbol(x->rank() + 2);
  return builder.add(ops::Reshape{},
                     {y, builder.add_glue(ops::ShapeOf{shape, {x->rank()}}, {x, y})});
}

Windows without_first_axis(Windows windows) {
  windows.axes.erase(windows.axes.begin());
  return windows;
}

}  // namespace

void Windows::check() const {
  for (const ops::WindowAxis& axis : axes) {
    for (const std::int64_t value : {axis.size, axis.stride, axis.dilation}) {
      require(value >= 1 && value <= kMaxWindow,
              "a window's size, stride or dilation is {}, outside 1 to {}", value, kMaxWindow);
    }
    for (const std::int64_t pad : {axis.pad_before, axis.pad_after}) {
      require(pad >= -kMaxWindow && pad <= kMaxWindow, "a window's padding is {}, beyond {}", pad,
              kMaxWindow);
    }
    require(axis.span() <= kMaxWindow, "the dilated window is wider than {}", kMaxWindow);
  }
}

ops::Window Windows::plane(std::size_t first, std::size_t count) const {
  ops::Window window{.padding = padding, .ceil_mode = ceil_mode};
  std::ranges::copy(std::span(axes).subspan(first, count), window.axes.end() - count);
  return window;
}

AddConv plain_conv(Builder& builder, std::optional<Encoding> result) {
  return [&builder, result](const ops::Conv& conv, Value* x, Value* weights, Value* bias) {
    return builder.add(conv, {x, weights, bias}, result);
  };
}

Value* convolve(Builder& builder, const Windows& windows, std::int64_t groups, Value* x,
                Value* weights, Value* bias, const AddConv& add) {
  const std::size_t count = windows.axes.size();
  require_rank(x, static_cast<int>(count) + 2, "input");
  require_rank(weights, x->rank(), "weights");
  if (count == 2) return add({windows.plane(0, 2), ops::kOhwi, groups}, x, weights, bias);
  if (count == 1) {
    Dims shape = ops::axis_sizes(weights);
    shape.insert(shape.begin() + 1, 1);
    Value* y = add({windows.plane(0, 1), ops::kOhwi, groups}, ops::unsqueeze(builder, x, {1}),
                   reshape_weights(builder, weights, shape), bias);
    return ops::squeeze(builder, y, {1});
  }
  windows.check();
  require(groups >= 1 && fixed_size(weights, 1, "weights") == windows.axes[0].size,
          "the window's size or the groups do not fit the weights");
  const ops::WindowAxis first = windows.padding == ops::Window::Padding::kExplicit
                                    ? windows.axes[0]
                                    : windows.plane(0, 1).resolve(1, fixed_size(x, 1, "an input"));
  x = taps_into_channels(builder, x, first, groups);
  Value* y = convolve(builder, without_first_axis(windows), groups, merge_into_batch(builder, x),
                      weights_into_channels(builder, weights), bias, add);
  return split_batch(builder, y, x);
}

Value* pool(Builder& builder, const Windows& windows, ops::Pool attributes, Value* x,
            const std::optional<Encoding>& result) {
  const std::size_t count = windows.axes.size();
  if (count <= 2) {
    attributes.window = windows.plane(0, count);
    if (count == 2) return builder.add(attributes, {x}, result);
    return ops::squeeze(builder, builder.add(attributes, {ops::unsqueeze(builder, x, {1})}, result),
                        {1});
  }
  if (attributes.function == ops::Pool::Function::kAverage && x->type().is_quantized()) {
    // Each axis would round again.
    Value* y = pool(builder, windows, attributes, builder.add(ops::Dequantize{}, {x}));
    return ops::quantize(builder, y, result.value_or(x->encoding()));
  }
  // Both a maximum and an average can be taken axis by axis.
  x = pool_first_axis(builder, windows, attributes, x);
  Value* y = pool(builder, without_first_axis(windows), attributes, merge_into_batch(builder, x));
  return split_batch(builder, y, x);
}

}  // namespace sanderling::formats
