// Reductions, and the normalisations built on them.
#include "base/limits.h"
#include "formats/tflite/rules.h"
#include "ops/along_axis.h"
#include "ops/pool.h"
#include "ops/softmax.h"

namespace sanderling::tflite {
namespace {

using enum ReduceFunction;

template <ReduceFunction Function>
Results reduce(Operator& op) {
  return op.add(ops::Reduce{Function, op.options<schema::ReduceOptions>().keep_dims()},
                {op.input(0), op.plain_input(1)});
}

int axis_operand(const Operator& op) {
  return ops::resolve_axis(formats::constant_integer(op.plain_input(1), "axis"),
                           op.input(0)->rank());
}

template <bool Greatest>
Results place_of_extreme(Operator& op) {
  Builder& builder = op.builder();
  const int axis = axis_operand(op);
  Value* places = builder.add(ops::FindExtreme{axis, Greatest}, {op.input(0)});
  return formats::cast(builder, ops::squeeze(builder, places, {axis}), op.result().dtype);
}

Results cumulative_sum(Operator& op) {
  const auto& options = op.options<schema::CumulativeSumOptions>();
  const ops::Accumulate sum = {kSum, axis_operand(op), options.exclusive(), options.reverse()};
  return op.encode(op.builder().add(sum, {op.real_input(0)}));
}

Results softmax(Operator& op) {
  Value* x = op.input(0);
  return op.add(ops::Softmax{x->rank() - 1, op.options<schema::SoftmaxOptions>().beta()}, {x});
}

Results log_softmax(Operator& op) {
  return op.encode(formats::log_softmax(op.builder(), op.real_input(0), -1));
}

Results l2_normalization(Operator& op) {
  constexpr double kSmallestNorm = 1e-6;
  Builder& builder = op.builder();
  support(op.options<schema::L2NormalizationOptions>().activation() == schema::Activation::kNone,
          "a fused activation");
  Value* x = op.real_input(0);
  Value* squares = ops::binary(builder, BinaryFunction::kMultiply, x, x);
  Value* norm =
      formats::unary(builder, UnaryFunction::kSqrt, formats::reduce(builder, kSum, squares, {-1}));
  norm = formats::with_number(builder, BinaryFunction::kMaximum, norm, kSmallestNorm);
  return op.encode(ops::binary(builder, BinaryFunction::kDivide, x, norm));
}

/// The mean of each window along the last axis, with zeros beyond its ends.
Value* mean_over_channels(Builder& builder, Value* x, std::int64_t radius) {
  ops::Pool average{ops::Pool::Function::kAverage, {}, /*count_padding=*/true};
  average.window.axes[0] = {.size = 2 * radius + 1, .pad_before = radius, .pad_after = radius};
  Value* channels_as_rows = formats::transpose(builder, x, {0, 3, 1, 2});
  return formats::transpose(builder, builder.add(average, {channels_as_rows}), {0, 2, 3, 1});
}

Results local_response_normalization(Operator& op) {
  using formats::with_number;
  Builder& builder = op.builder();
  const auto& options = op.options<schema::LocalResponseOptions>();
  Value* x = op.real_input(0);
  formats::require_rank(x, 4, "input");
  const std::int64_t radius = options.radius();
  require(radius >= 0 && radius < kMaxWindow / 2, "the radius is {}", radius);
  Value* energy =
      mean_over_channels(builder, ops::binary(builder, BinaryFunction::kMultiply, x, x), radius);
  energy = with_number(builder, BinaryFunction::kMultiply, energy,
                       options.alpha() * static_cast<double>(2 * radius + 1));
  energy = with_number(builder, BinaryFunction::kAdd, energy, options.bias());
  energy = with_number(builder, BinaryFunction::kPower, energy, options.beta());
  return op.encode(ops::binary(builder, BinaryFunction::kDivide, x, energy));
}

constexpr Rule kRules[] = {
    {"ARG_MAX", place_of_extreme<true>},
    {"ARG_MIN", place_of_extreme<false>},
    {"CUMSUM", cumulative_sum},
    {"L2_NORMALIZATION", l2_normalization},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
    {"LOG_SOFTMAX", log_softmax},
    {"MEAN", reduce<kMean>},
    {"REDUCE_ALL", reduce<kMinimum>},
    {"REDUCE_ANY", reduce<kMaximum>},
    {"REDUCE_MAX", reduce<kMaximum>},
    {"REDUCE_MIN", reduce<kMinimum>},
    {"REDUCE_PROD", reduce<kProduct>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<kSum>},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace sanderling::tflite
