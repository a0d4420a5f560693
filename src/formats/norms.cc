#include "formats/norms.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/precision.h"
#include "formats/refusals.h"
#include "ops/pool.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

/// Whether a parameter has exactly the axes of x from `first_axis` on.
bool spans_axes(const Value* parameter, const Value* x, int first_axis) {
  return std::ranges::equal(parameter->shape(), std::span(x->shape()).subspan(first_axis));
}

/// Whether a parameter is a list that cannot broadcast, and so has to be as long as the last axis.
bool is_row(const Value* parameter, const Value* x, int first_axis) {
  return first_axis == x->rank() - 1 && parameter->rank() == 1 &&
         provably_differ(parameter->shape()[0], 1);
}

}  // namespace

Value* at_least_float32(Builder& builder, Value* x) {
  support(is_float(x->dtype()), "an input of type {}", to_string(x->dtype()));
  return x->dtype() == DType::kFloat64 ? x : cast(builder, x, DType::kFloat32);
}

Value* normalize_axes(Builder& builder, const ops::Norm& norm, Value* x, int first_axis,
                      Value* scale, Value* bias) {
  require(first_axis >= 0 && first_axis < x->rank(), "axis {} is outside shape {}", first_axis,
          to_string(x->shape()));
  x = at_least_float32(builder, x);
  const auto converted = [&](Value* parameter) { return cast(builder, parameter, x->dtype()); };
  const auto fits = [&](const Value* parameter) {
    return parameter == nullptr || is_row(parameter, x, first_axis) ||
           spans_axes(parameter, x, first_axis);
  };
  const auto row = [&](Value* parameter) {
    return parameter == nullptr ? nullptr : flatten(builder, converted(parameter));
  };
  Value* own_scale = fits(scale) ? row(scale) : nullptr;
  Value* own_bias = fits(scale) && fits(bias) ? row(bias) : nullptr;

  Value* y = nullptr;
  if (first_axis == x->rank() - 1) {
    y = builder.add(norm, {x, own_scale, own_bias});
  } else {
    Value* rows = builder.add(norm, {as_matrix(builder, x, first_axis), own_scale, own_bias});
    y = builder.add(ops::Reshape{}, {rows, ops::sizes(builder, x, ops::axis_sizes(x))});
  }
  if (scale != nullptr && own_scale == nullptr) {
    y = ops::binary(builder, ops::Binary::Function::kMultiply, y, converted(scale));
  }
  if (bias != nullptr && own_bias == nullptr) {
    y = ops::binary(builder, ops::Binary::Function::kAdd, y, converted(bias));
  }
  return y;
}

Value* along_channels(Builder& builder, Value* list, const Value* x) {
  require_rank(list, 1, "parameters");
  require(x->rank() >= 2 && !provably_differ(list->shape()[0], x->shape()[1]),
          "parameters of shape {} do not fit the channels of {}", to_string(list->shape()),
          to_string(x->shape()));
  return ops::unsqueeze(builder, cast(builder, list, x->dtype()), count_up(1, x->rank() - 1));
}

Value* normalize_locally(Builder& builder, Value* x, const LocalNorm& norm) {
  using enum ops::Binary::Function;
  const DType dtype = x->dtype();
  x = widen_float(builder, x);
  require_rank(x, 4, "input");
  const std::int64_t size = norm.size;
  require(size >= 1 && size <= kMaxWindow, "the size is {}", size);
  // Pool takes axis 1, which here is the channels, for the height.
  ops::Pool average{ops::Pool::Function::kAverage, {}, /*count_padding=*/true};
  average.window.axes[0] = {.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  Value* energy = builder.add(average, {ops::binary(builder, kMultiply, x, x)});
  energy = with_number(builder, kMultiply, energy, norm.alpha);
  energy = with_number(builder, kAdd, energy, norm.bias);
  energy = with_number(builder, kPower, energy, norm.beta);
  return cast(builder, ops::binary(builder, kDivide, x, energy), dtype);
}

Moments::Moments(Builder& builder, Value* x, const Integers& axes, bool subtract_mean)
    : mean(subtract_mean ? reduce(builder, ops::Reduce::Function::kMean, x, axes) : nullptr),
      centered(subtract_mean ? ops::binary(builder, ops::Binary::Function::kSubtract, x, mean) : x),
      variance(reduce(builder, ops::Reduce::Function::kMean,
                      ops::binary(builder, ops::Binary::Function::kMultiply, centered, centered),
                      axes)) {}

}  // namespace sanderling::formats
