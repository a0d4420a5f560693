#include <limits>

#include "base/limits.h"
#include "formats/norms.h"
#include "formats/onnx/rules/shared.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;
using formats::along_channels;
using formats::at_least_float32;
using formats::with_number;

constexpr float kDefaultEpsilon = 1e-5F;

Value* scale_channels(Builder& builder, Value* x, Value* factors, Value* offsets) {
  Value* scaled = ops::binary(builder, kMultiply, x, along_channels(builder, factors, x));
  return ops::binary(builder, kAdd, scaled, along_channels(builder, offsets, x));
}

Value* deviation(Operator& op, Value* variance) {
  Value* positive = with_number(op.builder(), kAdd, variance, op.real("epsilon", kDefaultEpsilon));
  return formats::unary(op.builder(), UnaryFunction::kSqrt, positive);
}

/// Gives x a mean of 0 and a variance of 1 by these statistics, and then applies inputs 1 and 2.
Value* normalize_channels(Operator& op, Value* mean, Value* variance) {
  Builder& builder = op.builder();
  const auto parameter = [&](int index) {
    return formats::cast(builder, op.input(index), mean->dtype());
  };
  Value* factors = ops::binary(builder, kDivide, parameter(1), deviation(op, variance));
  Value* scaled_mean = ops::binary(builder, kMultiply, mean, factors);
  Value* offsets = ops::binary(builder, kSubtract, parameter(2), scaled_mean);
  if (op.flag("spatial", true)) return scale_channels(builder, op.input(0), factors, offsets);
  // Each element of a sample has parameters of its own.
  const DType dtype = op.input(0)->dtype();
  Value* y = ops::binary(builder, kMultiply, op.input(0), formats::cast(builder, factors, dtype));
  return ops::binary(builder, kAdd, y, formats::cast(builder, offsets, dtype));
}

/// Moves the running statistic in input `index` toward the batch's.
Value* moving_average(Operator& op, int index, Value* statistic) {
  Builder& builder = op.builder();
  const double momentum = op.real("momentum", 0.9F);
  Value* running = formats::cast(builder, op.input(index), statistic->dtype());
  Value* sum = ops::binary(builder, kAdd, with_number(builder, kMultiply, running, momentum),
                           with_number(builder, kMultiply, statistic, 1 - momentum));
  return formats::cast(builder, sum, op.input(index)->dtype());
}

Results train_batch_normalization(Operator& op) {
  Builder& builder = op.builder();
  Value* x = at_least_float32(builder, op.input(0));
  Integers axes = formats::count_up(2, x->rank());
  axes.push_back(0);
  const formats::Moments moments(builder, x, axes);
  Value* mean = formats::flatten(builder, moments.mean);
  Value* variance = formats::flatten(builder, moments.variance);
  return std::vector{normalize_channels(op, mean, variance), moving_average(op, 3, mean),
                     moving_average(op, 4, variance)};
}

Results batch_normalization(Operator& op) {
  if (op.flag("training_mode")) return train_batch_normalization(op);
  op.ignore({"momentum"});
  Value* mean = at_least_float32(op.builder(), op.input(3));
  return normalize_channels(op, mean, formats::cast(op.builder(), op.input(4), mean->dtype()));
}

/// Applies inputs 1 and 2 to each channel of y, and gives it the type of input 0.
Value* finish_channels(Operator& op, Value* y) {
  y = scale_channels(op.builder(), y, op.input(1), op.input(2));
  return formats::cast(op.builder(), y, op.input(0)->dtype());
}

Results instance_normalization(Operator& op) {
  Builder& builder = op.builder();
  Value* x = at_least_float32(builder, op.input(0));
  if (x->rank() == 3) {
    const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kDefaultEpsilon)};
    return finish_channels(op, formats::normalize_axes(builder, norm, x, 2));
  }
  // Unlike a norm, reductions let an image keep its channels last.
  const formats::Moments moments(builder, x, formats::count_up(2, x->rank()));
  return finish_channels(
      op, ops::binary(builder, kDivide, moments.centered, deviation(op, moments.variance)));
}

Results group_normalization(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"stash_type"});
  Value* x = op.input(0);
  const std::int64_t groups = op.integer("num_groups");
  require(x->rank() >= 2 && groups >= 1 && groups <= kMaxElements, "{} groups do not fit shape {}",
          groups, to_string(x->shape()));
  const Dims sizes = ops::axis_sizes(x);
  const Dim length = floor_divide(sizes[1], groups) * product(std::span(sizes).subspan(2));
  const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kDefaultEpsilon)};
  Value* y = formats::normalize_axes(builder, norm,
                                     ops::reshape(builder, x, {sizes[0], groups, length}), 2);
  // Before opset 21 the parameters are for each group, not for each channel.
  if (op.opset() < 21) y = finish_channels(op, y);
  y = builder.add(ops::Reshape{}, {y, ops::sizes(builder, x, sizes)});
  return op.opset() < 21 ? y : finish_channels(op, y);
}

/// Gives the result as `dtype`, then the mean if it is subtracted, then the inverse deviation.
Results normalize_layer(Operator& op, bool subtract_mean, DType dtype, Value* bias) {
  Builder& builder = op.builder();
  const DType stash = to_dtype(op.integer("stash_type", 1));
  Value* x = at_least_float32(builder, op.input(0));
  const int axis = op.axis(x->rank(), -1);
  const ops::Norm norm{subtract_mean, op.real("epsilon", kDefaultEpsilon)};
  Value* y = formats::normalize_axes(builder, norm, x, axis, op.input(1), bias);
  std::vector<Value*> results = {formats::cast(builder, y, dtype)};
  if (!op.uses_output(1) && !op.uses_output(2)) return results;
  const formats::Moments moments(builder, x, formats::count_up(axis, x->rank()), subtract_mean);
  if (subtract_mean) results.push_back(formats::cast(builder, moments.mean, stash));
  Value* inverse =
      formats::unary(builder, UnaryFunction::kReciprocal, deviation(op, moments.variance));
  results.push_back(formats::cast(builder, inverse, stash));
  return results;
}

Results layer_normalization(Operator& op) {
  return normalize_layer(op, /*subtract_mean=*/true, op.input(0)->dtype(), op.optional_input(2));
}

Results rms_normalization(Operator& op) {
  return normalize_layer(op, /*subtract_mean=*/false, op.input(1)->dtype(), nullptr);
}

Results mean_variance_normalization(Operator& op) {
  Builder& builder = op.builder();
  Value* x = at_least_float32(builder, op.input(0));
  // An empty list, unlike none, stands for every axis.
  const Integers axes =
      op.integers("axes", op.has("axes") ? formats::count_up(0, x->rank()) : Integers{0, 2, 3});
  const formats::Moments moments(builder, x, axes);
  Value* spread = formats::unary(builder, UnaryFunction::kSqrt, moments.variance);
  spread = with_number(builder, kAdd, spread, op.real("epsilon", 1e-9F));
  return formats::cast(builder, ops::binary(builder, kDivide, moments.centered, spread),
                       op.input(0)->dtype());
}

/// Zeros stay zeros where the divisor is zero too.
Value* divide_unless_zero(Builder& builder, Value* x, Value* divisor) {
  const double smallest = x->dtype() == DType::kFloat64 ? std::numeric_limits<double>::min()
                                                        : std::numeric_limits<float>::min();
  return ops::binary(builder, kDivide, x, with_number(builder, kMaximum, divisor, smallest));
}

Results lp_normalization(Operator& op) {
  Builder& builder = op.builder();
  const std::int64_t p = op.integer("p", 2);
  require(p == 1 || p == 2, "p is {}", p);
  Value* x = at_least_float32(builder, op.input(0));
  const Integers axes = {op.axis(x->rank(), -1)};
  const auto magnitude = [&](Value* y) { return formats::unary(builder, UnaryFunction::kAbs, y); };
  // Dividing by the greatest magnitude first keeps the sum from overflowing.
  x = divide_unless_zero(builder, x,
                         formats::reduce(builder, ReduceFunction::kMaximum, magnitude(x), axes));
  Value* powers = p == 1 ? magnitude(x) : ops::binary(builder, kMultiply, x, x);
  Value* norm = formats::reduce(builder, ReduceFunction::kSum, powers, axes);
  if (p == 2) norm = formats::unary(builder, UnaryFunction::kSqrt, norm);
  return formats::cast(builder, divide_unless_zero(builder, x, norm), op.input(0)->dtype());
}

Results local_response_normalization(Operator& op) {
  const formats::LocalNorm norm{op.integer("size"), op.real("alpha", 1e-4F), op.real("beta", 0.75F),
                                op.real("bias", 1)};
  return formats::normalize_locally(op.builder(), op.input(0), norm);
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
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LayerNormalization", layer_normalization},
    {"LogSoftmax", log_softmax},
    {"LpNormalization", lp_normalization},
    {"LRN", local_response_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", rms_normalization},
    {"SimplifiedLayerNormalization", rms_normalization},
    {"Softmax", float_softmax},
};

}  // namespace

Value* softmax(Operator& op, std::int64_t opset, Value* x, const Result& result) {
  return along_softmax_axis(op, opset, x, [&](Value* rows, int axis) {
    return op.builder().add(ops::Softmax{axis}, {rows}, result);
  });
}

std::span<const Rule> normalization_rules() { return kRules; }

}  // namespace sanderling::onnx
