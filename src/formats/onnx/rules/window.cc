// Convolution and pooling.
#include "formats/onnx/rules/window.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/onnx/rules/shared.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/pool_places.h"

namespace sanderling::onnx {
namespace {

using Padding = ops::Window::Padding;
using PoolFunction = ops::Pool::Function;

Results conv(Operator& op) {
  return convolve(op, op.input(0), as_image(op.builder(), op.input(1)), op.optional_input(2));
}

/// Resolves output_shape, auto_pad and output_padding into the pads.
void pad_transposed(Operator& op, const Value* x, formats::Windows& windows) {
  const std::size_t count = windows.axes.size();
  const Integers extra = op.integers("output_padding", Integers(count, 0));
  Integers sizes = op.integers("output_shape", Integers());
  if (sizes.size() == count + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  require(extra.size() == count && (sizes.empty() || sizes.size() == count),
          "the output_padding or output_shape do not fit shape {}", to_string(x->shape()));
  for (std::size_t i = 0; i < count; ++i) {
    ops::WindowAxis& axis = windows.axes[i];
    require(extra[i] >= 0 && extra[i] <= kMaxWindow, "an output_padding is {}", extra[i]);
    if (!sizes.empty() || windows.padding != Padding::kExplicit) {
      Dim total = axis.span() + extra[i] - axis.stride;
      if (!sizes.empty()) {
        require(sizes[i] >= 1 && sizes[i] <= kMaxElements, "an output size is {}", sizes[i]);
        const Dim input = formats::fixed_size(x, static_cast<int>(2 + i), "an input");
        total = total + input * axis.stride - sizes[i];
      }
      const std::int64_t cut = std::max<std::int64_t>(total.value(), 0);
      axis.pad_before = windows.padding == Padding::kSameUpper ? cut / 2 : cut - cut / 2;
      axis.pad_after = (sizes.empty() ? cut : total.value()) - axis.pad_before;
    }
    axis.pad_after -= extra[i];
  }
  windows.padding = Padding::kExplicit;
}

Results conv_transpose(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* weights = op.input(1);
  formats::Windows windows = read_kernel(op, x, weights);
  formats::require_rank(weights, x->rank(), "weights");
  pad_transposed(op, x, windows);
  const std::int64_t groups = op.integer("group", 1);
  require(groups >= 1, "the group is {}", groups);

  return formats::convolve_transposed_channels_first(builder, windows, groups, x, weights,
                                                     op.optional_input(2));
}

/// A depthwise convolution of a signal that continues the one whose end is in the state.
Results causal_conv(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  formats::require_rank(x, 3, "input");
  formats::require_rank(op.input(1), 3, "weights");
  const bool is_gated =
      op.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  const ops::WindowAxis axis{formats::fixed_size(op.input(1), 2, "weights"), 1,
                             op.integer("dilation", 1)};
  const formats::Windows windows{{axis}};
  windows.check();
  const std::int64_t history = axis.span() - 1;
  Value* whole = nullptr;
  if (Value* past = op.optional_input(3)) {
    const Dims sizes = ops::axis_sizes(past);
    formats::require_rank(past, 3, "state");
    whole = builder.add(ops::Concat{2},
                        {ops::reshape(builder, past, {sizes[0], sizes[1], history}), x});
  } else {
    whole = builder.add(ops::Pad{}, {x, ops::integers(builder, {0, 0, history, 0, 0, 0})});
  }
  const Dim length = ops::axis_sizes(whole)[2];
  Value* state = ops::slice(builder, whole, 2, history > 0 ? -history : kMaxElements, kMaxElements);
  if (length == history) return std::vector{x, state};
  const ops::Conv conv{windows.plane(0, 1), ops::kOihw,
                       formats::fixed_size(op.input(1), 0, "weights")};
  Value* y = builder.add(conv, {to_channels_last(builder, as_image(builder, whole)),
                                as_image(builder, op.input(1)), op.optional_input(2)});
  if (is_gated) y = formats::unary(builder, UnaryFunction::kSwish, y);
  return std::vector{formats::restore_layout(builder, y, 3), state};
}

Results max_pool(Operator& op) {
  Value* greatest = pool(op, PoolFunction::kMaximum, op.moved_input(0));
  ops::PoolPlaces places{.windows = {}, .column_major = op.flag("storage_order")};
  if (op.output_count() == 1) return greatest;
  formats::Windows windows = read_kernel(op, op.input(0));
  windows.ceil_mode = op.flag("ceil_mode");
  for (std::size_t i = 0; i < windows.axes.size(); ++i)
    places.windows.push_back(windows.plane(i, 1));
  return std::vector{greatest, op.builder().add(places, {op.input(0)})};
}

Results average_pool(Operator& op) { return pool(op, PoolFunction::kAverage, op.input(0)); }

/// (sum of |x|^p)^(1/p), where `sum` adds over each window.
template <typename Sum>
Value* lp_norm(Operator& op, const Sum& sum) {
  Builder& builder = op.builder();
  const auto power = static_cast<double>(op.integer("p", 2));
  require(power >= 1, "p is {}", power);
  const DType dtype = op.input(0)->dtype();
  Value* x =
      dtype == DType::kFloat64 ? op.input(0) : formats::cast(builder, op.input(0), DType::kFloat32);
  if (power == 2) {
    x = sum(ops::binary(builder, BinaryFunction::kMultiply, x, x));
    return formats::cast(builder, formats::unary(builder, UnaryFunction::kSqrt, x), dtype);
  }
  x = formats::unary(builder, UnaryFunction::kAbs, x);
  x = sum(formats::with_number(builder, BinaryFunction::kPower, x, power));
  x = formats::with_number(builder, BinaryFunction::kPower, x, 1 / power);
  return formats::cast(builder, x, dtype);
}

Results lp_pool(Operator& op) {
  Builder& builder = op.builder();
  formats::Windows windows = read_kernel(op, op.input(0));
  double cells = 1;
  for (ops::WindowAxis& axis : windows.axes) {
    cells *= static_cast<double>(axis.size);
    // Padding in place of ceil_mode, so that every average has the same divisor.
    if (op.flag("ceil_mode")) {
      axis.pad_after = std::min(axis.pad_after + axis.stride, axis.span()) - 1;
    }
  }
  return lp_norm(op, [&](Value* x) {
    const ops::Pool average{PoolFunction::kAverage, {}, true};
    Value* y = formats::pool(builder, windows, average, to_channels_last(builder, x));
    y = formats::with_number(builder, BinaryFunction::kMultiply, y, cells);
    return to_channels_first(builder, y);
  });
}

Results global_lp_pool(Operator& op) {
  return lp_norm(op, [&](Value* x) { return global_pool(op.builder(), ReduceFunction::kSum, x); });
}

template <ReduceFunction Function>
Results global(Operator& op) {
  return global_pool(op.builder(), Function, op.input(0));
}

constexpr Rule kRules[] = {
    {"AveragePool", average_pool},
    {"CausalConvWithState", causal_conv},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"GlobalAveragePool", global<ReduceFunction::kMean>},
    {"GlobalLpPool", global_lp_pool},
    {"GlobalMaxPool", global<ReduceFunction::kMaximum>},
    {"LpPool", lp_pool},
    {"MaxPool", max_pool},
};

}  // namespace

formats::Windows read_windows(Operator& op, const Integers& sizes) {
  const std::size_t count = sizes.size();
  const Integers strides = op.integers("strides", Integers(count, 1));
  const Integers dilations = op.integers("dilations", Integers(count, 1));
  const Integers pads = op.integers("pads", Integers(2 * count, 0));
  require(strides.size() == count && dilations.size() == count && pads.size() == 2 * count,
          "the strides, dilations or pads do not fit {} spatial axes", count);
  require(std::ranges::none_of(pads, [](std::int64_t pad) { return pad < 0; }),
          "a window's padding is negative: {}", to_string(pads));
  formats::Windows windows;
  windows.padding = op.choice<Padding>("auto_pad", {{"NOTSET", Padding::kExplicit},
                                                    {"VALID", Padding::kExplicit},
                                                    {"SAME_UPPER", Padding::kSameUpper},
                                                    {"SAME_LOWER", Padding::kSameLower}});
  require(op.text("auto_pad", "NOTSET") == "NOTSET" || pads == Integers(2 * count, 0),
          "it has both pads and auto_pad");
  for (std::size_t i = 0; i < count; ++i) {
    windows.axes.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  windows.check();
  return windows;
}

formats::Windows read_kernel(Operator& op, const Value* x, const Value* weights) {
  require(x->rank() >= 3, "shape {} has no spatial axis", to_string(x->shape()));
  std::optional<Integers> sizes;
  if (weights != nullptr) {
    sizes.emplace();
    for (int axis = 2 - x->rank(); axis < 0; ++axis) {
      sizes->push_back(formats::fixed_size(weights, axis, "weights"));
    }
  }
  sizes = op.integers("kernel_shape", sizes);
  require(std::ssize(*sizes) == x->rank() - 2, "the kernel_shape does not fit shape {}",
          to_string(x->shape()));
  return read_windows(op, *sizes);
}

Value* window_places(Builder& builder, const formats::Windows& windows, int axis, Value* x,
                     int first) {
  const ops::WindowAxis& window = windows.axes[axis];
  const int later = static_cast<int>(windows.axes.size()) - 1 - axis;
  const auto multiples = [&](const Dim& length, std::int64_t step, int trailing) {
    Value* list =
        formats::with_number(builder, BinaryFunction::kMultiply, formats::range(builder, x, length),
                             static_cast<double>(step));
    return formats::with_trailing_axes(builder, list, trailing);
  };
  Value* taps =
      multiples(window.size, window.dilation, later + static_cast<int>(windows.axes.size()));
  Value* starts = multiples(ops::axis_sizes(x)[first + axis], window.stride, later);
  return formats::with_number(builder, BinaryFunction::kSubtract,
                              ops::binary(builder, BinaryFunction::kAdd, taps, starts),
                              static_cast<double>(window.pad_before));
}

Value* convolve(Operator& op, Value* x, Value* weights, Value* bias, const Result& result) {
  Builder& builder = op.builder();
  const formats::Windows windows = read_kernel(op, x, weights);
  const std::int64_t groups = op.integer("group", 1);
  return formats::convolve_channels_first(builder, windows, groups, x, weights, bias, result);
}

Value* pool(Operator& op, PoolFunction function, Value* x, const Result& result) {
  Builder& builder = op.builder();
  formats::Windows windows = read_kernel(op, x);
  windows.ceil_mode = op.flag("ceil_mode");
  const bool count_padding = function == PoolFunction::kAverage && op.flag("count_include_pad");
  // ONNX's own tests count what such a window overhangs, and ONNX Runtime does not.
  const auto is_dilated = [](const ops::WindowAxis& axis) { return axis.dilation > 1; };
  support(!count_padding || !windows.ceil_mode || op.has("pads") ||
              std::ranges::none_of(windows.axes, is_dilated),
          "count_include_pad with ceil_mode and dilations but no pads, whose divisor is disputed; "
          "give pads of 0 for ONNX Runtime's");
  return formats::pool_channels_first(builder, windows, {function, {}, count_padding}, x, result);
}

Value* global_pool(Builder& builder, ReduceFunction function, Value* x, const Result& result) {
  const auto reduce = [&](Value* input, const Integers& axes) {
    return builder.add(ops::Reduce{function}, {input, ops::integers(builder, axes)}, result);
  };
  if (x->rank() != 4) return reduce(x, formats::count_up(2, x->rank()));
  return to_channels_first(builder, reduce(to_channels_last(builder, x), {1, 2}));
}

std::span<const Rule> window_rules() { return kRules; }

}  // namespace sanderling::onnx
