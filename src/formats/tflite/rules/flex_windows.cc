// Flex operators that video networks and vision transformers leave: pooling over three axes,
// patches and rolls.
#include "formats/indexing.h"
#include "formats/tflite/flex.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

/// The entries for `count` spatial axes, of an attribute that also has the batch and the channels.
Integers inner_entries(const NodeDefinition& node, std::string_view name, std::size_t count) {
  const Integers entries = node.integers(name, Integers(count + 2, 1));
  require(entries.size() == count + 2, "'{}' must have {} entries", name, count + 2);
  support(entries.front() == 1 && entries.back() == 1, "'{}' along the batch or the channels",
          name);
  return {entries.begin() + 1, entries.end() - 1};
}

formats::Windows windows_of(const NodeDefinition& node, std::string_view sizes_name,
                            std::size_t count) {
  const Integers sizes = inner_entries(node, sizes_name, count);
  const Integers strides = inner_entries(node, "strides", count);
  const Integers rates = inner_entries(node, "rates", count);
  const std::string padding = node.text("padding", "");
  support(padding == "SAME" || padding == "VALID", "padding '{}'", padding);
  formats::Windows windows;
  for (std::size_t i = 0; i < count; ++i) windows.axes.push_back({sizes[i], strides[i], rates[i]});
  if (padding == "SAME") windows.padding = ops::Window::Padding::kSameUpper;
  windows.check();
  return windows;
}

template <ops::Pool::Function Function>
Results pool_volume(Operator& op) {
  const NodeDefinition node = node_of(op);
  formats::require_rank(op.input(0), 5, "input");
  support(channel_axis(node, 5) == 4, "channels that come first");
  return formats::pool(op.builder(), windows_of(node, "ksize", 3), {Function, {}},
                       float_input(op, 0));
}

/// Replaces an axis of x by two: the windows along it, and the taps of each. Padding is zeros.
Value* cut_into_windows(Builder& builder, Value* x, int axis, const ops::Window& line) {
  const std::int64_t size = formats::fixed_size(x, axis, "an image");
  const ops::WindowAxis window = line.resolve(1, size);
  Integers pads(2 * static_cast<std::size_t>(x->rank()));
  pads[axis] = window.pad_before;
  pads[x->rank() + axis] = window.pad_after;
  const std::int64_t room = size + window.pad_before + window.pad_after - window.span();
  const auto multiples = [&](std::int64_t count, std::int64_t step) {
    return formats::with_number(builder, BinaryFunction::kMultiply,
                                formats::range(builder, x, count), static_cast<double>(step));
  };
  Value* starts = multiples(room < 0 ? 0 : room / window.stride + 1, window.stride);
  Value* places = ops::binary(builder, BinaryFunction::kAdd, ops::unsqueeze(builder, starts, {1}),
                              multiples(window.size, window.dilation));
  Value* padded = builder.add(ops::Pad{}, {x, ops::integers(builder, pads)});
  return builder.add(ops::Gather{axis}, {padded, places});
}

Results image_patches(Operator& op) {
  Builder& builder = op.builder();
  formats::require_rank(op.input(0), 4, "input");
  const formats::Windows windows = windows_of(node_of(op), "ksizes", 2);
  Value* y = cut_into_windows(builder, op.input(0), 2, windows.plane(1, 1));
  y = cut_into_windows(builder, y, 1, windows.plane(0, 1));
  const Dims sizes = ops::axis_sizes(y);
  return formats::regroup(builder, y, sizes, {0, 1, 3, 2, 4, 5},
                          {sizes[0], sizes[1], sizes[3], sizes[2] * sizes[4] * sizes[5]});
}

Results roll(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const Integers shifts = formats::constant_integers(op.input(1), "shifts");
  const Integers axes = formats::constant_integers(op.input(2), "axes");
  require(shifts.size() == axes.size(), "it has {} shifts for {} axes", shifts.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = ops::resolve_axis(axes[i], x->rank());
    const std::int64_t size = formats::fixed_size(op.input(0), axis, "an input");
    if (size == 0 || shifts[i] % size == 0) continue;
    const std::int64_t first = (size - shifts[i] % size) % size;
    x = builder.add(ops::Concat{axis}, {ops::slice(builder, x, axis, first, size),
                                        ops::slice(builder, x, axis, 0, first)});
  }
  return x;
}

constexpr Rule kRules[] = {
    {"custom:FlexAvgPool3D", pool_volume<ops::Pool::Function::kAverage>},
    {"custom:FlexExtractImagePatches", image_patches},
    {"custom:FlexMaxPool3D", pool_volume<ops::Pool::Function::kMaximum>},
    {"custom:FlexRoll", roll},
};

}  // namespace

std::span<const Rule> flex_windows_rules() { return kRules; }

}  // namespace sanderling::tflite
