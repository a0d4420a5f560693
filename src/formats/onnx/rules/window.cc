// Convolution and pooling.
#include "formats/onnx/rules/shared.h"
#include "ops/conv.h"

namespace sanderling::onnx {
namespace {

using Padding = ops::Window::Padding;
using PoolFunction = ops::Pool::Function;

/// `sizes` has an entry for each spatial axis of x.
ops::Window read_window(Operator& op, const Value* x, const Integers& sizes) {
  const std::size_t count = x->rank() - 2;
  const Integers strides = op.integers("strides", Integers(count, 1));
  const Integers dilations = op.integers("dilations", Integers(count, 1));
  const Integers pads = op.integers("pads", Integers(2 * count, 0));
  require(sizes.size() == count && strides.size() == count && dilations.size() == count &&
              pads.size() == 2 * count,
          "the kernel_shape, strides, dilations or pads do not fit shape {}",
          to_string(x->shape()));
  ops::Window window;
  window.padding = op.choice<Padding>("auto_pad", {{"NOTSET", Padding::kExplicit},
                                                   {"VALID", Padding::kExplicit},
                                                   {"SAME_UPPER", Padding::kSameUpper},
                                                   {"SAME_LOWER", Padding::kSameLower}});
  require(op.text("auto_pad", "NOTSET") == "NOTSET" || pads == Integers(2 * count, 0),
          "it has both pads and auto_pad");
  for (std::size_t i = 0; i < count; ++i) {
    window.axes[2 - count + i] = {sizes[i], strides[i], dilations[i], pads[i], pads[count + i]};
  }
  return window;
}

Value* to_channels_last(Builder& builder, Value* x) {
  return ops::change_layout(builder, as_image(builder, x), ops::kToChannelsLast);
}

/// Undoes to_channels_last() for a result of the given rank.
Value* to_channels_first(Builder& builder, Value* y, int rank) {
  y = ops::change_layout(builder, y, ops::kToChannelsFirst);
  return rank == 3 ? ops::squeeze(builder, y, {2}) : y;
}

Results conv(Operator& op) {
  return convolve(op, op.input(0), as_image(op.builder(), op.input(1)), op.optional_input(2));
}

Results max_pool(Operator& op) {
  op.ignore({"storage_order"});  // It applies to the indices, which are refused.
  return pool(op, PoolFunction::kMaximum, op.moved_input(0));
}

Results average_pool(Operator& op) { return pool(op, PoolFunction::kAverage, op.input(0)); }

template <ReduceFunction Function>
Results global(Operator& op) {
  return global_pool(op.builder(), Function, op.input(0));
}

constexpr Rule kRules[] = {
    {"AveragePool", average_pool},
    {"Conv", conv},
    {"GlobalAveragePool", global<ReduceFunction::kMean>},
    {"GlobalMaxPool", global<ReduceFunction::kMaximum>},
    {"MaxPool", max_pool},
};

}  // namespace

Value* as_image(Builder& builder, Value* x) {
  require(x->rank() >= 3, "shape {} has no spatial axis", to_string(x->shape()));
  support(x->rank() <= 4, "{} spatial axes", x->rank() - 2);
  return x->rank() == 3 ? ops::unsqueeze(builder, x, {2}) : x;
}

Value* convolve(Operator& op, Value* x, Value* weights, Value* bias, const Result& result) {
  Builder& builder = op.builder();
  Value* image = to_channels_last(builder, x);
  Integers sizes;
  for (int axis = 2 - x->rank(); axis < 0; ++axis) {
    sizes.push_back(formats::fixed_size(weights, axis, "weights"));
  }
  const ops::Window window = read_window(op, x, op.integers("kernel_shape", sizes));
  Value* y = builder.add(ops::Conv{window, ops::kOihw, op.integer("group", 1)},
                         {image, weights, bias}, result);
  return to_channels_first(builder, y, x->rank());
}

Value* pool(Operator& op, PoolFunction function, Value* x, const Result& result) {
  Builder& builder = op.builder();
  Value* image = to_channels_last(builder, x);
  ops::Pool attributes{function, read_window(op, x, op.integers("kernel_shape"))};
  attributes.window.ceil_mode = op.flag("ceil_mode");
  attributes.count_padding = function == PoolFunction::kAverage && op.flag("count_include_pad");
  return to_channels_first(builder, builder.add(attributes, {image}, result), x->rank());
}

Value* global_pool(Builder& builder, ReduceFunction function, Value* x, const Result& result) {
  const auto reduce = [&](Value* input, const Integers& axes) {
    return builder.add(ops::Reduce{function}, {input, ops::integers(builder, axes)}, result);
  };
  if (x->rank() != 4) return reduce(x, formats::count_up(2, x->rank()));
  return to_channels_first(builder, reduce(to_channels_last(builder, x), {1, 2}), 4);
}

std::span<const Rule> window_rules() { return kRules; }

}  // namespace sanderling::onnx
