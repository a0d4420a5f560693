#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "formats/channels_first.h"
#include "formats/norms.h"
#include "formats/openvino/rules.h"
#include "ops/pool.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::openvino {
namespace {

using enum BinaryFunction;
using formats::with_number;

Value* square_root(Builder& builder, Value* x) {
  return formats::unary(builder, UnaryFunction::kSqrt, x);
}

/// Applies a factor and an offset for each channel.
Value* scale_channels(Builder& builder, Value* x, Value* factors, Value* offsets) {
  Value* scaled = ops::binary(builder, kMultiply, x, formats::along_channels(builder, factors, x));
  return ops::binary(builder, kAdd, scaled, formats::along_channels(builder, offsets, x));
}

Results batch_normalization(Operator& op) {
  Builder& builder = op.builder();
  // The first version has the data after gamma and beta.
  const int data = op.input(0)->rank() == 1 ? 2 : 0;
  const int gamma = data == 0 ? 1 : 0;
  Value* variance = with_number(builder, kAdd, op.input(4), op.data().real("epsilon"));
  Value* factors = ops::binary(builder, kDivide, op.input(gamma), square_root(builder, variance));
  Value* offsets = ops::binary(builder, kSubtract, op.input(gamma + 1),
                               ops::binary(builder, kMultiply, op.input(3), factors));
  return scale_channels(builder, op.input(data), factors, offsets);
}

Results group_normalization(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const std::int64_t groups = op.data().integer("num_groups");
  require(x->rank() >= 2 && groups >= 1 && groups <= kMaxElements, "{} groups do not fit shape {}",
          groups, to_string(x->shape()));
  const Dims sizes = ops::axis_sizes(x);
  const Dim length = floor_divide(sizes[1], groups) * product(std::span(sizes).subspan(2));
  Value* y = formats::normalize_axes(builder, {/*subtract_mean=*/true, op.data().real("epsilon")},
                                     ops::reshape(builder, x, {sizes[0], groups, length}), 2);
  y = builder.add(ops::Reshape{}, {y, ops::sizes(builder, x, sizes)});
  return scale_channels(builder, y, op.input(1), op.input(2));
}

Integers moment_axes(const Operator& op) {
  if (op.opset() >= 6) return formats::constant_integers(op.input(1), "axes");
  const int first = op.data().flag("across_channels") ? 1 : 2;
  return op.data().integers("reduction_axes", formats::count_up(first, op.input(0)->rank()));
}

Results mean_variance_normalization(Operator& op) {
  Builder& builder = op.builder();
  const Attributes& data = op.data();
  Value* x = op.input(0);
  const Integers axes = moment_axes(op);
  const float epsilon = data.real("eps");
  const bool is_inside =
      data.choice<bool>("eps_mode", {{"inside_sqrt", true}, {"outside_sqrt", false}});
  if (!data.flag("normalize_variance", true))
    return ops::binary(builder, kSubtract, x,
                       formats::reduce(builder, ReduceFunction::kMean, x, axes));

  const std::vector<bool> is_reduced = ops::Reduce::reduced_axes(axes, x->rank());
  const auto first = static_cast<int>(std::ranges::count(is_reduced, false));
  // Unlike a norm, reductions let an image keep its channels last.
  const bool is_over_image = first == 2 && x->rank() >= 4;
  if (is_inside && !axes.empty() && std::ranges::is_sorted(is_reduced) && !is_over_image)
    return formats::normalize_axes(builder, {/*subtract_mean=*/true, epsilon}, x, first);
  const formats::Moments moments(builder, x, axes);
  Value* deviation =
      is_inside ? square_root(builder, with_number(builder, kAdd, moments.variance, epsilon))
                : with_number(builder, kAdd, square_root(builder, moments.variance), epsilon);
  return ops::binary(builder, kDivide, moments.centered, deviation);
}

/// x over the root of `floor`(its sum of squares, epsilon).
Value* to_unit_length(Operator& op, Value* axes, BinaryFunction floor, float epsilon) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* sum =
      builder.add(ops::Reduce{ReduceFunction::kSum}, {ops::binary(builder, kMultiply, x, x), axes});
  return ops::binary(builder, kDivide, x,
                     square_root(builder, with_number(builder, floor, sum, epsilon)));
}

Results normalize_l2(Operator& op) {
  const auto floor =
      op.data().choice<BinaryFunction>("eps_mode", {{"add", kAdd}, {"max", kMaximum}});
  support(formats::fixed_size(op.list(1), 0, "axes") > 0, "an empty list of axes");
  return to_unit_length(op, op.list(1), floor, op.data().real("eps"));
}

Results global_response_normalization(Operator& op) {
  return to_unit_length(op, ops::integers(op.builder(), {1}), kAdd, op.data().real("bias"));
}

Results local_response_normalization(Operator& op) {
  Builder& builder = op.builder();
  const Attributes& data = op.data();
  Value* x = op.input(0);
  const Integers axes = formats::constant_integers(op.input(1), "axes");
  const bool is_across = axes == Integers{1};
  const std::int64_t size = data.integer("size");
  support(x->rank() == 4 && (is_across || axes == Integers{2, 3}), "axes {} of shape {}",
          to_string(axes), to_string(x->shape()));
  support(size >= 1 && size <= kMaxWindow && size % 2 == 1, "size {}", size);
  const formats::LocalNorm norm{size, data.real("alpha"), data.real("beta"), data.real("bias")};
  if (is_across) return formats::normalize_locally(builder, x, norm);
  const ops::WindowAxis side{.size = size, .pad_before = size / 2, .pad_after = size / 2};
  const ops::Pool average{ops::Pool::Function::kAverage, {}, /*count_padding=*/true};
  Value* energy = formats::pool_channels_first(builder, {{side, side}}, average,
                                               ops::binary(builder, kMultiply, x, x));
  energy =
      with_number(builder, kAdd, with_number(builder, kMultiply, energy, norm.alpha), norm.bias);
  return ops::binary(builder, kDivide, x, with_number(builder, kPower, energy, norm.beta));
}

Results softmax(Operator& op) {
  return op.builder().add(ops::Softmax{op.axis(op.input(0)->rank(), 1)}, {op.input(0)});
}

Results log_softmax(Operator& op) {
  return formats::log_softmax(op.builder(), op.input(0), op.axis(op.input(0)->rank(), 1));
}

constexpr Rule kRules[] = {
    {"BatchNormInference", batch_normalization},
    {"GRN", global_response_normalization},
    {"GroupNormalization", group_normalization},
    {"LogSoftmax", log_softmax},
    {"LRN", local_response_normalization},
    {"MVN", mean_variance_normalization},
    {"NormalizeL2", normalize_l2},
    {"SoftMax", softmax},
};

}  // namespace

std::span<const Rule> normalization_rules() { return kRules; }

}  // namespace sanderling::openvino
