#include <algorithm>
#include "formats/channels_first.h"
#include "formats/coreml/rules.h"
#include "formats/norms.h"
#include "ops/indexing.h"
#include "ops/softmax.h"

namespace sanderling::coreml {
namespace {

using enum BinaryFunction;

constexpr float kDefaultEpsilon = 1e-5F;

Value* deviation(Operator& op, Value* variance, float epsilon = kDefaultEpsilon) {
  Value* positive = formats::with_number(op.builder(), kAdd, variance, op.real("epsilon", epsilon));
  return formats::unary(op.builder(), UnaryFunction::kSqrt, positive);
}

/// Either list may be null.
Value* scale_channels(Builder& builder, Value* x, Value* factors, Value* offsets) {
  if (factors) x = ops::binary(builder, kMultiply, x, formats::along_channels(builder, factors, x));
  return offsets ? ops::binary(builder, kAdd, x, formats::along_channels(builder, offsets, x)) : x;
}

Results batch_norm(Operator& op) {
  Builder& builder = op.builder();
  const auto parameter = [&](std::string_view name, double fallback) {
    return op.has(name) ? op.input(name) : ops::scalar(builder, fallback, {});
  };
  Value* factors =
      ops::binary(builder, kDivide, parameter("gamma", 1), deviation(op, op.input("variance")));
  Value* offsets = ops::binary(builder, kSubtract, parameter("beta", 0),
                               ops::binary(builder, kMultiply, op.input("mean"), factors));
  return scale_channels(builder, op.input(), factors, offsets);
}

/// Unlike a norm, reductions let an image keep its channels last.
Value* standardize(Operator& op, Value* x, const Integers& axes) {
  const formats::Moments moments(op.builder(), x, axes);
  return ops::binary(op.builder(), kDivide, moments.centered, deviation(op, moments.variance));
}

Results instance_norm(Operator& op) {
  Value* x = op.input();
  const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kDefaultEpsilon)};
  Value* y = x->rank() == 3 ? formats::normalize_axes(op.builder(), norm, x, 2)
                            : standardize(op, x, formats::count_up(2, x->rank()));
  return scale_channels(op.builder(), y, op.optional_input("gamma"), op.optional_input("beta"));
}

Results layer_norm(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Integers axes = op.integers("axes", formats::count_up(0, x->rank()));
  for (std::int64_t& axis : axes) axis = ops::resolve_axis(axis, x->rank());
  std::ranges::sort(axes);
  require(!axes.empty(), "it has no axes");
  Value* scale = op.optional_input("gamma");
  Value* bias = op.optional_input("beta");
  if (axes == formats::count_up(axes[0], x->rank())) {
    const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kDefaultEpsilon)};
    return formats::normalize_axes(builder, norm, x, static_cast<int>(axes[0]), scale, bias);
  }
  Integers others = formats::count_up(0, x->rank());
  std::erase_if(others, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  Value* y = standardize(op, x, axes);
  if (scale) y = ops::binary(builder, kMultiply, y, ops::unsqueeze(builder, scale, others));
  return bias ? ops::binary(builder, kAdd, y, ops::unsqueeze(builder, bias, others)) : y;
}

Results l2_norm(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Value* energy = formats::reduce(builder, ReduceFunction::kSum,
                                  ops::binary(builder, kMultiply, x, x), {-3, -2, -1});
  return ops::binary(builder, kDivide, x, deviation(op, energy, 1e-6F));
}

Results local_response_norm(Operator& op) {
  Builder& builder = op.builder();
  const std::int64_t size = op.integer("size");
  support(size % 2 != 0, "an even size, whose centre is not specified");
  Value* y = formats::normalize_locally(
      builder, formats::as_image(builder, op.input()),
      {size, op.real("alpha", 1e-4F), op.real("beta", 0.75F), op.real("k", 1)});
  return op.input()->rank() == 3 ? ops::squeeze(builder, y, {2}) : y;
}

Results softmax(Operator& op) {
  return op.builder().add(ops::Softmax{op.axis(op.input()->rank(), -1)}, {op.input()});
}

constexpr Rule kRules[] = {
    {"batch_norm", batch_norm},
    {"instance_norm", instance_norm},
    {"l2_norm", l2_norm},
    {"layer_norm", layer_norm},
    {"local_response_norm", local_response_norm},
    {"softmax", softmax},
};

}  // namespace

std::span<const Rule> normalization_rules() { return kRules; }

}  // namespace sanderling::coreml
