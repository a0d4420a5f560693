#include "base/limits.h"
#include "formats/onnx/rules/shared.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;
using formats::with_number;

constexpr float kDefaultEpsilon = 1e-5F;

/// Statistics lose too much in 16 bits.
Value* widen(Builder& builder, Value* x) {
  support(is_float(x->dtype()), "an input of type {}", to_string(x->dtype()));
  return x->dtype() == DType::kFloat64 ? x : formats::cast(builder, x, DType::kFloat32);
}

/// Shapes a list with one number for each channel so that it broadcasts against x, in its type.
Value* along_channels(Builder& builder, Value* list, const Value* x) {
  formats::require_rank(list, 1, "parameters");
  require(x->rank() >= 2 && !provably_differ(list->shape()[0], x->shape()[1]),
          "parameters of shape {} do not fit the channels of {}", to_string(list->shape()),
          to_string(x->shape()));
  return ops::unsqueeze(builder, formats::cast(builder, list, x->dtype()),
                        formats::count_up(1, x->rank() - 1));
}

Value* scale_channels(Builder& builder, Value* x, Value* factors, Value* offsets) {
  Value* scaled = ops::binary(builder, kMultiply, x, along_channels(builder, factors, x));
  return ops::binary(builder, kAdd, scaled, along_channels(builder, offsets, x));
}

Value* deviation(Operator& op, Value* variance) {
  Value* positive = with_number(op.builder(), kAdd, variance, op.real("epsilon", kDefaultEpsilon));
  return formats::unary(op.builder(), UnaryFunction::kSqrt, positive);
}

Results batch_normalization(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"momentum"});
  support(!op.flag("training_mode"), "training mode");
  support(op.flag("spatial", true), "spatial 0");
  const auto parameter = [&](int index) { return widen(builder, op.input(index)); };
  Value* factors = ops::binary(builder, kDivide, parameter(1), deviation(op, parameter(4)));
  Value* scaled_mean = ops::binary(builder, kMultiply, parameter(3), factors);
  Value* offsets = ops::binary(builder, kSubtract, parameter(2), scaled_mean);
  return scale_channels(builder, op.input(0), factors, offsets);
}

/// Gives input 0 a mean of 0 and a variance of 1 over the axes from `first_axis` on.
Value* standardize(Operator& op, int first_axis) {
  Builder& builder = op.builder();
  Value* x = widen(builder, op.input(0));
  const Integers axes = formats::count_up(first_axis, x->rank());
  Value* mean = formats::reduce(builder, ReduceFunction::kMean, x, axes);
  Value* centered = ops::binary(builder, kSubtract, x, mean);
  Value* squares = ops::binary(builder, kMultiply, centered, centered);
  Value* variance = formats::reduce(builder, ReduceFunction::kMean, squares, axes);
  Value* y = ops::binary(builder, kDivide, centered, deviation(op, variance));
  return formats::cast(builder, y, op.input(0)->dtype());
}

Results instance_normalization(Operator& op) {
  return scale_channels(op.builder(), standardize(op, 2), op.input(1), op.input(2));
}

Results layer_normalization(Operator& op) {
  support(to_dtype(op.integer("stash_type", 1)) == DType::kFloat32, "that stash_type");
  Value* y = standardize(op, op.axis(op.input(0)->rank(), -1));
  y = ops::binary(op.builder(), kMultiply, y, op.input(1));
  return op.has_input(2) ? ops::binary(op.builder(), kAdd, y, op.input(2)) : y;
}

Results local_response_normalization(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  formats::require_rank(x, 4, "input");
  const std::int64_t size = op.integer("size");
  require(size >= 1 && size <= kMaxWindow, "the size is {}", size);
  // Pool takes axis 1, which here is the channels, for the height.
  ops::Pool average{ops::Pool::Function::kAverage, {}, /*count_padding=*/true};
  average.window.axes[0] = {.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  Value* energy = builder.add(average, {ops::binary(builder, kMultiply, x, x)});
  energy = with_number(builder, kMultiply, energy, op.real("alpha", 1e-4F));
  energy = with_number(builder, kAdd, energy, op.real("bias", 1));
  energy = with_number(builder, kPower, energy, op.real("beta", 0.75F));
  return ops::binary(builder, kDivide, x, energy);
}

/// Calls `apply(x, axis)`. Before opset 13, all the axes from the given one on count as one.
template <typename Apply>
Value* along_softmax_axis(Operator& op, std::int64_t opset, Value* x, const Apply& apply) {
  Builder& builder = op.builder();
  const int axis = op.axis(x->rank(), opset < 13 ? 1 : -1);
  if (opset >= 13 || axis == x->rank() - 1) return apply(x, axis);
  Value* rows = apply(formats::as_matrix(builder, x, axis), 1);
  return builder.add(ops::Reshape{}, {rows, ops::sizes(builder, x, ops::axis_sizes(x))});
}

Results float_softmax(Operator& op) { return softmax(op, op.opset(), op.input(0)); }

Results log_softmax(Operator& op) {
  return along_softmax_axis(op, op.opset(), op.input(0), [&](Value* x, int axis) {
    return formats::log_softmax(op.builder(), x, axis);
  });
}

constexpr Rule kRules[] = {
    {"BatchNormalization", batch_normalization}, {"InstanceNormalization", instance_normalization},
    {"LayerNormalization", layer_normalization}, {"LogSoftmax", log_softmax},
    {"LRN", local_response_normalization},       {"Softmax", float_softmax},
};

}  // namespace

Value* softmax(Operator& op, std::int64_t opset, Value* x, const Result& result) {
  return along_softmax_axis(op, opset, x, [&](Value* rows, int axis) {
    return op.builder().add(ops::Softmax{axis}, {rows}, result);
  });
}

std::span<const Rule> normalization_rules() { return kRules; }

}  // namespace sanderling::onnx
