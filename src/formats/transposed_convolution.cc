// Along one axis, a tap moves input i to i * stride + tap * dilation. The remainder of that by the
// stride, its phase, depends on the tap alone. So each phase of the output is an ordinary
// convolution with some of the taps, and the phases are interleaved afterwards.
#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "base/limits.h"
#include "formats/convolution.h"
#include "formats/decompose.h"
#include "formats/refusals.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

constexpr std::int64_t kMostPhasedTaps = 1 << 18;

struct PhasedAxis {
  explicit PhasedAxis(const ops::WindowAxis& axis);

  std::int64_t phases;
  ops::WindowAxis window;  ///< Of the ordinary convolution.
  /// For each phase and each tap of that window, the original tap, or one past the last for none.
  Integers taps;
  std::int64_t cut_before;  ///< From the interleaved output.
  std::int64_t cut_after;
};

PhasedAxis::PhasedAxis(const ops::WindowAxis& axis) : phases(axis.stride) {
  const auto shift = [&](std::int64_t tap) { return tap * axis.dilation / phases; };
  const std::int64_t reach = shift(axis.size - 1);
  std::int64_t spacing = 0;
  for (std::int64_t tap = 0; tap < axis.size; ++tap) spacing = std::gcd(spacing, shift(tap));
  window.dilation = std::max<std::int64_t>(spacing, 1);
  window.size = reach / window.dilation + 1;
  support(phases * window.size <= kMostPhasedTaps,
          "a transposed convolution whose stride or dilated window is above {}", kMostPhasedTaps);
  taps.assign(phases * window.size, axis.size);
  for (std::int64_t tap = 0; tap < axis.size; ++tap) {
    const std::int64_t phase = tap * axis.dilation % phases;
    taps[phase * window.size + (reach - shift(tap)) / window.dilation] = tap;
  }
  // Whole rounds of phases that would be cut are not computed.
  const std::int64_t skipped = std::min(floor_divide(Dim(axis.pad_before), phases).value(), reach);
  window.pad_before = reach - skipped;
  cut_before = axis.pad_before - skipped * phases;
  const std::int64_t tail = axis.span() - axis.pad_after;
  window.pad_after = tail > 0 ? divide_up(tail, phases) - 1 : 0;
  cut_after = (window.pad_after + 1) * phases - tail;
}

/// Gives each group of output channels a block for each combination of phases.
template <typename T>
std::vector<T> repeat_in_groups(const std::vector<T>& values, std::int64_t groups,
                                std::int64_t copies) {
  const std::int64_t length = std::ssize(values) / groups;
  std::vector<T> repeated;
  for (std::int64_t block = 0; block < groups * copies; ++block) {
    const auto first = values.begin() + block / copies * length;
    repeated.insert(repeated.end(), first, first + length);
  }
  return repeated;
}

/// [groups * channels, taps..., inputs] to [groups * phases... * channels, new taps..., inputs].
Value* rearrange_taps(Builder& builder, Value* weights, std::span<const PhasedAxis> axes,
                      std::int64_t groups) {
  const int count = static_cast<int>(axes.size());
  Dims shape = weights->shape();
  shape[0] = floor_divide(shape[0], groups);
  shape.insert(shape.begin(), groups);
  weights = ops::reshape(builder, weights, shape);
  Integers pads(2 * shape.size());
  std::fill_n(pads.end() - 1 - count, count, 1);
  weights = builder.add(ops::Pad{}, {weights, ops::integers(builder, pads)});
  for (int i = count - 1; i >= 0; --i) {
    const Tensor taps = make_tensor(axes[i].taps, {axes[i].phases, axes[i].window.size});
    weights = builder.add(ops::Gather{2 + i}, {weights, builder.constant(taps)});
  }
  Integers order = {0};
  for (int i = 0; i < count; ++i) order.push_back(2 + 2 * i);
  for (int i = 0; i <= count; ++i) order.push_back(1 + 2 * i);
  order.push_back(weights->rank() - 1);
  weights = transpose(builder, weights, order);
  shape = weights->shape();
  shape[count + 1] = product(std::span(shape).first(count + 2));
  shape.erase(shape.begin(), shape.begin() + count + 1);
  return ops::reshape(builder, weights, shape);
}

Value* phased_weights(Builder& builder, Value* weights, std::span<const PhasedAxis> axes,
                      std::int64_t groups, std::int64_t copies) {
  const Encoding encoding = weights->encoding();
  if (!encoding.quantization || encoding.is_per_tensor()) {
    return rearrange_taps(builder, weights, axes, groups);
  }
  Quantization quantization = *encoding.quantization;
  support(quantization.axis == 0 && quantization.block_size == 0 &&
              std::ranges::all_of(quantization.zero_points, std::logical_not()),
          "weights with several scales, unless each is an output channel's and has no zero point");
  weights = rearrange_taps(builder, ops::reinterpret(builder, weights, nullptr), axes, groups);
  quantization.scales = repeat_in_groups(quantization.scales, groups, copies);
  quantization.zero_points.resize(quantization.scales.size());
  return ops::reinterpret(builder, weights, std::make_shared<Quantization>(quantization));
}

Value* phased_bias(Builder& builder, Value* bias, std::int64_t groups, std::int64_t copies) {
  if (bias == nullptr) return nullptr;
  Value* blocks = builder.add(ops::Expand{}, {ops::reshape(builder, bias, {groups, 1, -1}),
                                              ops::integers(builder, {1, copies, 1})});
  return flatten(builder, blocks);
}

/// [batch, rounds..., groups * phases... * channels] to [batch, rounds * phases..., all channels].
Value* interleave(Builder& builder, Value* y, std::span<const PhasedAxis> axes, std::int64_t groups,
                  std::int64_t channels) {
  const int count = static_cast<int>(axes.size());
  Dims parts = ops::axis_sizes(y);
  Dims result = parts;
  parts.back() = groups;
  Permutation order = {0};
  for (int i = 0; i < count; ++i) {
    parts.emplace_back(axes[i].phases);
    result[1 + i] = result[1 + i] * axes[i].phases;
    order.insert(order.end(), {1 + i, count + 2 + i});
  }
  parts.emplace_back(channels / groups);
  order.insert(order.end(), {count + 1, 2 * count + 2});
  result.back() = channels;
  if (count == 1 && groups == 1) return ops::reshape(builder, y, result);
  return regroup(builder, y, parts, order, result);
}

Value* cut_ends(Builder& builder, Value* y, std::span<const PhasedAxis> axes) {
  Integers starts;
  Integers ends;
  const Dims sizes = ops::axis_sizes(y);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    starts.push_back(axes[i].cut_before);
    ends.push_back(axes[i].cut_after > 0 ? -axes[i].cut_after : kMaxElements);
    const Dim kept = sizes[1 + i] - axes[i].cut_before - axes[i].cut_after;
    require(!kept.is_constant() || kept.value() >= 1, "the padding leaves no output");
  }
  return builder.add(ops::Slice{}, {y, ops::integers(builder, starts), ops::integers(builder, ends),
                                    ops::integers(builder, count_up(1, y->rank() - 1)),
                                    ops::integers(builder, Integers(axes.size(), 1))});
}

}  // namespace

Value* convolve_transposed(Builder& builder, const Windows& windows, std::int64_t groups, Value* x,
                           Value* weights, Value* bias, const AddConv& add) {
  windows.check();
  require_rank(weights, static_cast<int>(windows.axes.size()) + 2, "weights");
  const std::int64_t channels = fixed_size(weights, 0, "weights");
  fixed_size(weights, -1, "weights");
  require(groups >= 1 && channels >= 1 && channels % groups == 0,
          "{} output channels do not split into {} groups", channels, groups);
  require(bias == nullptr || may_be_equal(bias->shape(), Dims{channels}),
          "the bias must have one element for each output channel");
  std::vector<PhasedAxis> axes;
  Windows ordinary;
  std::int64_t copies = 1;
  for (const ops::WindowAxis& axis : windows.axes) {
    require(fixed_size(weights, static_cast<int>(axes.size()) + 1, "weights") == axis.size,
            "the window's size is not that of the weights");
    copies = checked_multiply(copies, axis.stride);
    support(checked_multiply(copies, channels) <= kMaxWindow,
            "strides and output channels whose product is above {}", kMaxWindow);
    ordinary.axes.push_back(axes.emplace_back(axis).window);
  }
  Value* y =
      convolve(builder, ordinary, groups, x, phased_weights(builder, weights, axes, groups, copies),
               phased_bias(builder, bias, groups, copies), add);
  return cut_ends(builder, interleave(builder, y, axes, groups, channels), axes);
}

void fit_to_output_shape(Windows& windows, const Value* x, const Value* output_shape) {
  windows.check();
  require_rank(x, static_cast<int>(windows.axes.size()) + 2, "input");
  require(fixed_size(output_shape, 0, "an output shape") == x->rank() && output_shape->rank() == 1,
          "the output shape must have {} sizes", x->rank());
  const std::optional<Dims>& contents = output_shape->fact.contents;
  const Dims sizes = contents ? *contents : unknown_dims(x->rank());
  for (int i = 1; i < x->rank() - 1; ++i) {
    ops::WindowAxis& axis = windows.axes[i - 1];
    // Models of any size compute the output's shape from the input's, which then cancels.
    Dim extra = sizes[i] - x->shape()[i] * axis.stride;
    if (!extra.is_constant()) {
      const Dim size = constant_integers(output_shape, "output shape")[i];
      extra = size - Dim(fixed_size(x, i, "an input")) * axis.stride;
    }
    require(extra.value() >= -kMaxWindow && extra.value() <= kMaxWindow,
            "the output shape does not fit the input");
    const std::int64_t overhang = axis.span() - axis.stride - extra.value();
    const std::int64_t padding = overhang + ceil_divide(extra, axis.stride).value() * axis.stride;
    const bool is_same = windows.padding != ops::Window::Padding::kExplicit;
    axis.pad_before = is_same ? std::max<std::int64_t>(padding, 0) / 2 : 0;
    axis.pad_after = overhang - axis.pad_before;
  }
  windows.padding = ops::Window::Padding::kExplicit;
}

}  // namespace sanderling::formats
