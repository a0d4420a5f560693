// Convolution and pooling.
#include <algorithm>

#include "base/checked.h"
#include "base/limits.h"
#include "formats/channels_first.h"
#include "formats/indexing.h"
#include "formats/openvino/graph_importer.h"
#include "formats/openvino/quantization.h"
#include "formats/openvino/rules.h"
#include "ops/movement.h"
#include "ops/pool_places.h"

namespace sanderling::openvino {
namespace {

using Padding = ops::Window::Padding;
using PoolFunction = ops::Pool::Function;

int spatial_count(const Value* x) {
  require(x->rank() >= 3, "shape {} has no spatial axis", to_string(x->shape()));
  return x->rank() - 2;
}

formats::Windows read_windows(const Operator& op, const Integers& sizes) {
  const Attributes& data = op.data();
  const auto for_each_axis = [&](std::string_view name, std::int64_t usual) {
    Integers list = data.integers(name, Integers(sizes.size(), usual));
    require(list.size() == sizes.size(), "{} does not fit {} spatial axes", name, sizes.size());
    return list;
  };
  // Nothing stands for the pads that are listed.
  const auto automatic =
      data.choice<std::optional<Padding>>("auto_pad", {{"explicit", std::nullopt},
                                                       {"notset", std::nullopt},
                                                       {"valid", Padding::kExplicit},
                                                       {"same_upper", Padding::kSameUpper},
                                                       {"same_lower", Padding::kSameLower}});
  data.ignore({"pads_begin", "pads_end"});
  const Integers strides = for_each_axis("strides", 1);
  const Integers dilations = for_each_axis("dilations", 1);
  const Integers before = automatic ? Integers(sizes.size()) : for_each_axis("pads_begin", 0);
  const Integers after = automatic ? Integers(sizes.size()) : for_each_axis("pads_end", 0);
  formats::Windows windows{.padding = automatic.value_or(Padding::kExplicit)};
  for (std::size_t i = 0; i < sizes.size(); ++i)
    windows.axes.push_back({sizes[i], strides[i], dilations[i], before[i], after[i]});
  windows.check();
  return windows;
}

/// A convolution's weights, with the axis of the groups merged into the next.
struct Filter {
  Filter(const Operator& op, bool has_groups) : weights(op.input(1)) {
    const int count = spatial_count(op.input(0));
    formats::require_rank(weights, count + (has_groups ? 3 : 2), "weights");
    Integers taps;
    for (int axis = -count; axis < 0; ++axis)
      taps.push_back(formats::fixed_size(weights, axis, "weights"));
    windows = read_windows(op, taps);
    if (!has_groups) return;
    groups = formats::fixed_size(weights, 0, "weights");
    require(groups >= 1, "it has no group");
    Dims sizes = ops::axis_sizes(weights);
    sizes.erase(sizes.begin());
    sizes[0] = sizes[0] * groups;
    weights = ops::reshape(op.builder(), weights, sizes);
  }

  Value* weights;
  std::int64_t groups = 1;
  formats::Windows windows;
};

template <bool HasGroups>
Results convolution(Operator& op) {
  Builder& builder = op.builder();
  const Filter filter(op, HasGroups);
  return formats::convolve_channels_first(builder, filter.windows, filter.groups,
                                          product_input(builder, op.input(0), filter.weights),
                                          formats::as_image(builder, filter.weights), nullptr);
}

/// Resolves the output's shape, auto_pad and output_padding into the pads.
void pad_transposed(const Operator& op, formats::Windows& windows) {
  const std::size_t count = windows.axes.size();
  const Integers extra = op.data().integers("output_padding", Integers(count, 0));
  const Integers sizes =
      op.has_input(2) ? formats::constant_integers(op.input(2), "output sizes") : Integers();
  require(extra.size() == count && (sizes.empty() || sizes.size() == count),
          "the output's padding or shape does not fit {} spatial axes", count);
  for (std::size_t i = 0; i < count; ++i) {
    ops::WindowAxis& axis = windows.axes[i];
    require(extra[i] >= 0 && extra[i] <= kMaxWindow, "an output_padding is {}", extra[i]);
    if (sizes.empty()) {
      axis.pad_after -= extra[i];
      continue;
    }
    require(sizes[i] >= 1 && sizes[i] <= kMaxElements, "an output size is {}", sizes[i]);
    const std::int64_t input =
        formats::fixed_size(op.input(0), static_cast<int>(2 + i), "an input");
    const std::int64_t surplus = (input - 1) * axis.stride + axis.span() - sizes[i];
    const std::int64_t cut = std::max<std::int64_t>(surplus + extra[i], 0);
    if (windows.padding == Padding::kSameLower) axis.pad_before = cut / 2;
    if (windows.padding == Padding::kSameUpper) axis.pad_before = cut - cut / 2;
    axis.pad_after = surplus - axis.pad_before;
  }
  windows.padding = Padding::kExplicit;
}

template <bool HasGroups>
Results transposed_convolution(Operator& op) {
  Filter filter(op, HasGroups);
  pad_transposed(op, filter.windows);
  return formats::convolve_transposed_channels_first(op.builder(), filter.windows, filter.groups,
                                                     op.input(0), filter.weights, nullptr);
}

/// Whether rounding up gives a last window that starts after the input, which ceil_mode drops.
bool has_window_beyond(const Value* x, int index, const ops::WindowAxis& axis) {
  if (axis.pad_after + axis.stride <= axis.span()) return false;
  const std::int64_t end = formats::fixed_size(x, 2 + index, "an input") + axis.pad_before;
  const std::int64_t room = std::max<std::int64_t>(end + axis.pad_after - axis.span(), 0);
  return round_up(room, axis.stride) >= end;
}

formats::Windows read_pool_windows(const Operator& op) {
  enum class Rounding { kDown, kUp, kUpAsInTorch };
  const Integers kernel = op.data().integers("kernel");
  require(std::ssize(kernel) == spatial_count(op.input(0)), "the kernel does not fit shape {}",
          to_string(op.input(0)->shape()));
  formats::Windows windows = read_windows(op, kernel);
  const auto rounding =
      op.data().choice<Rounding>("rounding_type", {{"floor", Rounding::kDown},
                                                   {"ceil", Rounding::kUp},
                                                   {"ceil_torch", Rounding::kUpAsInTorch}});
  windows.ceil_mode = rounding != Rounding::kDown && windows.padding == Padding::kExplicit;
  for (int i = 0; windows.ceil_mode && rounding == Rounding::kUp && i < std::ssize(kernel); ++i) {
    support(!has_window_beyond(op.input(0), i, windows.axes[i]),
            "rounding_type 'ceil' with a last window that holds only padding");
  }
  return windows;
}

Results max_pool(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const formats::Windows windows = read_pool_windows(op);
  Value* greatest = formats::pool_channels_first(builder, windows, {PoolFunction::kMaximum}, x);
  const int axis = op.axis(x->rank(), 0);
  const DType dtype = op.dtype("index_element_type", "i64");
  if (op.output_count() < 2 || !op.scope().is_read(op.layer().outputs[1])) return greatest;
  ops::PoolPlaces places;
  for (std::size_t i = 0; i < windows.axes.size(); ++i)
    places.windows.push_back(windows.plane(i, 1));
  const Dims sizes = ops::axis_sizes(x);
  Value* counted = ops::binary(builder, BinaryFunction::kModulo, builder.add(places, {x}),
                               ops::sizes(builder, x, {product(std::span(sizes).subspan(axis))}));
  return std::vector{greatest, formats::cast(builder, counted, dtype)};
}

Results average_pool(Operator& op) {
  Builder& builder = op.builder();
  const bool counts_padding = !op.data().flag("exclude-pad", op.data().flag("exclude_pad"));
  formats::Windows windows = read_pool_windows(op);
  const auto pads = [](const ops::WindowAxis& axis) {
    return axis.pad_before + axis.pad_after > 0;
  };
  // If there is padding, what a last window overhangs counts as padding too.
  if (counts_padding && std::ranges::any_of(windows.axes, pads) &&
      std::exchange(windows.ceil_mode, false)) {
    for (ops::WindowAxis& axis : windows.axes)
      axis.pad_after = std::min(axis.pad_after + axis.stride, axis.span()) - 1;
  }
  return formats::pool_channels_first(builder, windows,
                                      {PoolFunction::kAverage, {}, counts_padding}, op.input(0));
}

/// Reduces each of `count` stretches of an axis, which may overlap and differ in length.
Value* pool_unevenly(Operator& op, ReduceFunction function, Value* x, int axis,
                     std::int64_t count) {
  Builder& builder = op.builder();
  const std::int64_t length = formats::fixed_size(x, axis, "an input");
  require(length >= 1 && length <= kMaxWindow, "axis {} has length {}", axis, length);
  const std::int64_t longest = divide_up(length, count) + 1;
  op.file().budget().charge(count * longest * sizeof(std::int64_t));
  Integers places;
  std::vector<float> shares;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * length / count;
    const std::int64_t end = divide_up((i + 1) * length, count);
    for (std::int64_t place = first; place < first + longest; ++place) {
      places.push_back(std::min(place, end - 1));
      shares.push_back(place < end ? 1 / static_cast<float>(end - first) : 0);
    }
  }
  Value* y =
      builder.add(ops::Gather{axis}, {x, builder.constant(make_tensor(places, {count, longest}))});
  if (function == ReduceFunction::kMean) {
    Value* weights =
        formats::cast(builder, builder.constant(make_tensor(shares, {count, longest})), x->dtype());
    y = ops::binary(builder, BinaryFunction::kMultiply, y,
                    formats::with_trailing_axes(builder, weights, x->rank() - 1 - axis));
    function = ReduceFunction::kSum;
  }
  return builder.add(ops::Reduce{function, /*keep_dims=*/false},
                     {y, ops::integers(builder, {axis + 1})});
}

template <ReduceFunction Function>
Results adaptive_pool(Operator& op) {
  op.data().ignore({"index_element_type"});
  Value* x = op.input(0);
  const Integers counts = formats::constant_integers(op.input(1), "output sizes");
  require(std::ssize(counts) == spatial_count(x) && std::ranges::min(counts) >= 1 &&
              std::ranges::max(counts) <= kMaxWindow,
          "sizes {} do not fit shape {}", to_string(counts), to_string(x->shape()));
  if (std::ranges::max(counts) == 1)
    return formats::reduce(op.builder(), Function, x, formats::count_up(2, x->rank()));
  formats::Windows windows;
  for (int axis = 2; axis < x->rank(); ++axis) {
    const std::int64_t count = counts[axis - 2];
    if (formats::fixed_size(x, axis, "an input") % count != 0)
      x = pool_unevenly(op, Function, x, axis, count);
    const std::int64_t size = x->shape()[axis].value() / count;
    windows.axes.push_back({size, size});
  }
  const auto function =
      Function == ReduceFunction::kMean ? PoolFunction::kAverage : PoolFunction::kMaximum;
  return formats::pool_channels_first(op.builder(), windows, {function}, x);
}

constexpr Rule kRules[] = {
    {"AdaptiveAvgPool", adaptive_pool<ReduceFunction::kMean>},
    {"AdaptiveMaxPool", adaptive_pool<ReduceFunction::kMaximum>},
    {"AvgPool", average_pool},
    {"Convolution", convolution<false>},
    {"ConvolutionBackpropData", transposed_convolution<false>},
    {"GroupConvolution", convolution<true>},
    {"GroupConvolutionBackpropData", transposed_convolution<true>},
    {"MaxPool", max_pool},
};

}  // namespace

std::span<const Rule> window_rules() { return kRules; }

}  // namespace sanderling::openvino
