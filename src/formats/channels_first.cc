#include "formats/channels_first.h"

#include "formats/decompose.h"
#include "formats/refusals.h"

namespace sanderling::formats {
namespace {

Permutation channels_last(int rank) {
  require(rank >= 3, "a tensor of rank {} has no spatial axis", rank);
  Permutation order = {0};
  for (int axis = 2; axis < rank; ++axis) order.push_back(axis);
  order.push_back(1);
  return order;
}

}  // namespace

Value* to_channels_last(Builder& builder, Value* x) {
  return ops::change_layout(builder, x, channels_last(x->rank()));
}

Value* to_channels_first(Builder& builder, Value* y) {
  return ops::change_layout(builder, y, ops::inverse(channels_last(y->rank())));
}

Value* as_image(Builder& builder, Value* x) {
  require(x->rank() >= 3, "shape {} has no spatial axis", to_string(x->shape()));
  return x->rank() == 3 ? ops::unsqueeze(builder, x, {2}) : x;
}

Value* restore_layout(Builder& builder, Value* y, int rank) {
  y = to_channels_first(builder, y);
  return rank == 3 ? ops::squeeze(builder, y, {2}) : y;
}

Value* convolve_channels_first(Builder& builder, const Windows& windows, std::int64_t groups,
                               Value* x, Value* weights, Value* bias,
                               const std::optional<Encoding>& result) {
  Value* image = to_channels_last(builder, as_image(builder, x));
  Value* y = nullptr;
  if (image->rank() == 4) {
    const ops::Conv conv{windows.plane(0, windows.axes.size()), ops::kOihw, groups};
    y = builder.add(conv, {image, weights, bias}, result);
  } else {
    y = convolve(builder, windows, groups, image, to_channels_last(builder, weights), bias,
                 plain_conv(builder, result));
  }
  return restore_layout(builder, y, x->rank());
}

Value* convolve_transposed_channels_first(Builder& builder, const Windows& windows,
                                          std::int64_t groups, Value* x, Value* weights,
                                          Value* bias) {
  // From [groups * inputs, outputs, taps...] to [groups * outputs, taps..., inputs].
  Dims parts = ops::axis_sizes(weights);
  Dims result = parts;
  parts[0] = floor_divide(parts[0], groups);
  result.erase(result.begin());
  result[0] = result[0] * groups;
  result.push_back(parts[0]);
  parts.insert(parts.begin(), groups);
  weights = regroup(builder, weights, parts, channels_last(x->rank() + 1), result);
  return to_channels_first(
      builder, convolve_transposed(builder, windows, groups, to_channels_last(builder, x), weights,
                                   bias, plain_conv(builder)));
}

Value* pool_channels_first(Builder& builder, Windows windows, const ops::Pool& attributes, Value* x,
                           const std::optional<Encoding>& result) {
  if (x->rank() == 3) windows.axes.emplace(windows.axes.begin());
  Value* image = to_channels_last(builder, as_image(builder, x));
  return restore_layout(builder, pool(builder, windows, attributes, image, result), x->rank());
}

}  // namespace sanderling::formats
