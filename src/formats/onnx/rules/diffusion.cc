// What ONNX Runtime's optimiser leaves in the networks of Stable Diffusion, taken apart again.
#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/norms.h"
#include "formats/onnx/rules/window.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;

constexpr float kGroupNormEpsilon = 1e-5F;

Results bias_add(Operator& op) {
  return formats::combine(op.builder(), kAdd, std::vector{op.input(0), op.input(1), op.input(2)});
}

/// The weights have their channels last too, whatever the operator's schema says.
Results channels_last_conv(Operator& op) {
  Builder& builder = op.builder();
  Value* weights = op.input(1);
  formats::require_rank(weights, 4, "weights");
  const Integers taps = {formats::fixed_size(weights, 1, "weights"),
                         formats::fixed_size(weights, 2, "weights")};
  require(op.integers("kernel_shape", taps) == taps, "the kernel_shape does not fit the weights");
  return formats::convolve(builder, read_windows(op, taps), op.integer("group", 1), op.input(0),
                           weights, op.optional_input(2), formats::plain_conv(builder));
}

/// Normalises and activates an image that has its channels first and at least float32's precision.
Value* normalize_groups(Operator& op, Value* x) {
  Builder& builder = op.builder();
  const std::int64_t groups = op.integer("groups");
  require(groups >= 1 && groups <= kMaxElements, "it has {} groups", groups);
  const Dims sizes = ops::axis_sizes(x);
  Value* rows = ops::reshape(
      builder, x, {sizes[0], groups, floor_divide(sizes[1], groups) * sizes[2] * sizes[3]});
  const ops::Norm norm{/*subtract_mean=*/true, op.real("epsilon", kGroupNormEpsilon)};
  Value* y = builder.add(ops::Reshape{}, {formats::normalize_axes(builder, norm, rows, 2),
                                          ops::sizes(builder, x, sizes)});
  const auto for_channels = [&](int index) {
    formats::require_rank(op.input(index), 1, "scale and bias");
    return formats::with_trailing_axes(builder, formats::cast(builder, op.input(index), x->dtype()),
                                       2);
  };
  y = ops::binary(builder, kMultiply, y, for_channels(1));
  y = ops::binary(builder, kAdd, y, for_channels(2));
  const std::int64_t activation = op.integer("activation");
  support(activation == 0 || activation == 1, "activation {}", activation);
  return activation == 1 ? formats::unary(builder, UnaryFunction::kSwish, y) : y;
}

Value* wide_image(Operator& op) {
  formats::require_rank(op.input(0), 4, "input");
  return formats::at_least_float32(op.builder(), op.input(0));
}

Value* normalize_image(Operator& op, Value* x) {
  Builder& builder = op.builder();
  Value* y = op.flag("channels_last", true)
                 ? to_channels_last(builder, normalize_groups(op, to_channels_first(builder, x)))
                 : normalize_groups(op, x);
  return formats::cast(builder, y, op.input(0)->dtype());
}

Results group_norm(Operator& op) { return normalize_image(op, wide_image(op)); }

Results skip_group_norm(Operator& op) {
  Builder& builder = op.builder();
  support(op.flag("channels_last", true), "channels that come first");
  Value* sum = wide_image(op);
  const auto add = [&](Value* term) {
    sum = ops::binary(builder, kAdd, sum, formats::cast(builder, term, sum->dtype()));
  };
  Value* skip = op.input(3);
  add(skip->rank() == 2 ? ops::unsqueeze(builder, skip, {1, 2}) : skip);
  if (op.has_input(4)) add(op.input(4));
  formats::require_rank(sum, 4, "sum");
  return std::vector{
      normalize_image(op, sum),
      op.uses_output(1) ? formats::cast(builder, sum, op.input(0)->dtype()) : nullptr};
}

constexpr Rule kRules[] = {
    {"com.microsoft.BiasAdd", bias_add},
    {"com.microsoft.GroupNorm", group_norm},
    {"com.microsoft.NhwcConv", channels_last_conv},
    {"com.microsoft.SkipGroupNorm", skip_group_norm},
};

}  // namespace

std::span<const Rule> diffusion_rules() { return kRules; }

}  // namespace sanderling::onnx
