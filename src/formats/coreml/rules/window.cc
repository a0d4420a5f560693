// Convolution and pooling.
#include <algorithm>
#include "base/limits.h"
#include "formats/channels_first.h"
#include "formats/coreml/rules.h"

namespace sanderling::coreml {
namespace {

using Padding = ops::Window::Padding;
using PoolFunction = ops::Pool::Function;

formats::Windows read_windows(Operator& op, const Integers& sizes) {
  const std::size_t count = sizes.size();
  require(std::ssize(sizes) == op.input()->rank() - 2 && count > 0,
          "a window of {} does not fit shape {}", to_string(sizes), to_string(op.input()->shape()));
  const Integers strides = op.integers("strides", Integers(count, 1));
  const Integers dilations = op.integers("dilations", Integers(count, 1));
  formats::Windows windows;
  windows.padding = op.choice<Padding>("pad_type", {{"valid", Padding::kExplicit},
                                                    {"custom", Padding::kExplicit},
                                                    {"same", Padding::kSameUpper},
                                                    {"same_lower", Padding::kSameLower}});
  op.ignore({"pad"});
  Integers pads(2 * count, 0);
  if (op.text("pad_type", "valid") == "custom") pads = op.integers("pad", pads);
  require(strides.size() == count && dilations.size() == count && pads.size() == 2 * count,
          "the strides, dilations or pads do not fit {} spatial axes", count);
  for (std::size_t i = 0; i < count; ++i)
    windows.axes.push_back({sizes[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]});
  windows.check();
  return windows;
}

formats::Windows read_kernel(Operator& op, const Value* weights) {
  Integers sizes;
  for (int axis = 2; axis < weights->rank(); ++axis)
    sizes.push_back(formats::fixed_size(weights, axis, "weights"));
  return read_windows(op, sizes);
}

Results conv(Operator& op) {
  Value* weights = op.input("weight");
  const formats::Windows windows = read_kernel(op, weights);
  return formats::convolve_channels_first(op.builder(), windows, op.integer("groups", 1),
                                          op.input(), formats::as_image(op.builder(), weights),
                                          op.optional_input("bias"));
}

/// Resolves the output's shape and the kind of padding into what is cut from the output.
void pad_transposed(Operator& op, formats::Windows& windows) {
  const Integers sizes = op.integers("output_shape", Integers());
  require(sizes.empty() || sizes.size() == windows.axes.size() + 2,
          "output_shape {} does not fit the input", to_string(sizes));
  for (int i = 0; i < std::ssize(windows.axes); ++i) {
    ops::WindowAxis& axis = windows.axes[i];
    if (sizes.empty() && windows.padding == Padding::kExplicit) continue;
    Dim total = axis.span() - axis.stride;
    if (!sizes.empty()) {
      const std::int64_t size = sizes[2 + i];
      require(size >= 1 && size <= kMaxElements, "an output size is {}", size);
      total = total + Dim(formats::fixed_size(op.input(), 2 + i, "an input")) * axis.stride - size;
    }
    const std::int64_t cut = std::max<std::int64_t>(total.value(), 0);
    if (windows.padding == Padding::kSameUpper) axis.pad_before = cut / 2;
    if (windows.padding == Padding::kSameLower) axis.pad_before = cut - cut / 2;
    axis.pad_after = total.value() - axis.pad_before;
  }
  windows.padding = Padding::kExplicit;
}

Results conv_transpose(Operator& op) {
  Value* weights = op.input("weight");
  formats::Windows windows = read_kernel(op, weights);
  pad_transposed(op, windows);
  return formats::convolve_transposed_channels_first(op.builder(), windows, op.integer("groups", 1),
                                                     op.input(), weights,
                                                     op.optional_input("bias"));
}

formats::Windows read_pooling(Operator& op) {
  formats::Windows windows = read_windows(op, op.integers("kernel_sizes"));
  windows.ceil_mode = op.flag("ceil_mode");
  return windows;
}

Results max_pool(Operator& op) {
  return formats::pool_channels_first(op.builder(), read_pooling(op), {PoolFunction::kMaximum, {}},
                                      op.input());
}

Results avg_pool(Operator& op) {
  const ops::Pool average{PoolFunction::kAverage, {}, !op.flag("exclude_padding_from_average")};
  return formats::pool_channels_first(op.builder(), read_pooling(op), average, op.input());
}

Results l2_pool(Operator& op) {
  Builder& builder = op.builder();
  const formats::Windows windows = read_pooling(op);
  support(!windows.ceil_mode, "ceil_mode");
  double cells = 1;
  for (const ops::WindowAxis& axis : windows.axes) cells *= static_cast<double>(axis.size);
  Value* mean = formats::pool_channels_first(builder, windows, {PoolFunction::kAverage, {}, true},
                                             op.call("square", {{"x", op.input()}}));
  return formats::unary(builder, UnaryFunction::kSqrt,
                        formats::with_number(builder, BinaryFunction::kMultiply, mean, cells));
}

constexpr Rule kRules[] = {
    {"avg_pool", avg_pool}, {"conv", conv},         {"conv_transpose", conv_transpose},
    {"l2_pool", l2_pool},   {"max_pool", max_pool},
};

}  // namespace

std::span<const Rule> window_rules() { return kRules; }

}  // namespace sanderling::coreml
