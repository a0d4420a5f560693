// Flex operators for batch normalisation and its gradient.
#include "formats/tflite/flex.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

/// Arithmetic on x and on numbers for each of its channels, which keep its rank to broadcast.
class Channels : public Arithmetic {
 public:
  Channels(const Operator& op, const NodeDefinition& node, Value* x)
      : Arithmetic{op.builder()},
        x_(x),
        axis_(channel_axis(node, x->rank())),
        other_axes_(formats::count_up(0, x->rank())) {
    other_axes_.erase(other_axes_.begin() + axis_);
  }

  Value* spread(Value* list) const {
    Dims shape(x_->rank(), 1);
    shape[axis_] = ops::axis_sizes(x_)[axis_];
    return builder.add(ops::Reshape{}, {list, ops::sizes(builder, x_, shape)});
  }
  Value* list(Value* spread) const { return formats::flatten(builder, spread); }
  Value* sum(Value* y) const {
    return formats::reduce(builder, ReduceFunction::kSum, y, other_axes_);
  }
  Value* mean(Value* y) const {
    return formats::reduce(builder, ReduceFunction::kMean, y, other_axes_);
  }
  Value* inverse_deviation(Value* variance, float epsilon) const {
    return formats::unary(builder, UnaryFunction::kRsqrt, plus(variance, epsilon));
  }
  /// What makes the variance of a batch an unbiased one.
  Value* bessel_factor() const {
    Dims sizes = ops::axis_sizes(x_);
    sizes[axis_] = 1;
    const auto real = [&](const Dim& size) {
      return formats::cast(builder, ops::sizes(builder, x_, {size}), x_->dtype());
    };
    return over(real(product(sizes)), real(maximum(product(sizes) - 1, 1)));
  }

 private:
  Value* x_;
  int axis_;
  Integers other_axes_;
};

constexpr float kDefaultEpsilon = 0.0001F;

/// Gives y; the running mean and variance; the mean and variance that it used, for the gradient;
/// and, in the third version, a number that nothing reads.
Results batch_norm(Operator& op) {
  const NodeDefinition node = node_of(op);
  Value* x = formats::cast(op.builder(), float_input(op, 0), op.input(1)->dtype());
  const Channels math(op, node, x);
  const bool is_training = node.integer("is_training", 1) != 0;
  Value* mean = is_training ? math.mean(x) : math.spread(op.input(3));
  Value* centered = math.minus(x, mean);
  Value* variance =
      is_training ? math.mean(math.times(centered, centered)) : math.spread(op.input(4));
  Value* scale = math.times(math.inverse_deviation(variance, node.real("epsilon", kDefaultEpsilon)),
                            math.spread(op.input(1)));
  Value* y = math.plus(math.times(centered, scale), math.spread(op.input(2)));

  const float weight = node.real("exponential_avg_factor", 1);
  const auto running = [&](Value* before, Value* now) {
    if (!is_training) return before;
    if (weight == 1) return math.list(now);
    return math.plus(math.times(before, 1 - weight), math.times(math.list(now), weight));
  };
  std::vector results = {formats::cast(op.builder(), y, op.input(0)->dtype()),
                         running(op.input(3), mean),
                         running(op.input(4), math.times(variance, math.bessel_factor())),
                         math.list(mean), math.list(variance)};
  if (op.output_count() > std::ssize(results)) results.push_back(math.number(0, x));
  return results;
}

/// Gives the gradients at x, the scale and the offset, and two empty lists.
Results batch_norm_gradient(Operator& op) {
  const NodeDefinition node = node_of(op);
  const DType dtype = float_input(op, 2)->dtype();
  Value* gradient = formats::cast(op.builder(), op.input(0), dtype);
  Value* x = formats::cast(op.builder(), op.input(1), dtype);
  const Channels math(op, node, x);
  Value* inverse_deviation =
      math.inverse_deviation(math.spread(op.input(4)), node.real("epsilon", kDefaultEpsilon));
  Value* normalized = math.times(math.minus(x, math.spread(op.input(3))), inverse_deviation);
  Value* along_scale = math.times(gradient, normalized);
  Value* at_normalized = gradient;
  if (node.integer("is_training", 1) != 0) {
    // The batch's own mean and variance move with x.
    at_normalized = math.minus(math.minus(gradient, math.mean(gradient)),
                               math.times(normalized, math.mean(along_scale)));
  }
  Value* at_x = math.times(at_normalized, math.times(math.spread(op.input(2)), inverse_deviation));
  Value* empty = op.builder().constant(Tensor(dtype, {0}));
  return std::vector{formats::cast(op.builder(), at_x, op.input(1)->dtype()),
                     math.list(math.sum(along_scale)), math.list(math.sum(gradient)), empty, empty};
}

constexpr Rule kRules[] = {
    {"custom:FlexFusedBatchNorm", batch_norm},
    {"custom:FlexFusedBatchNormGrad", batch_norm_gradient},
    {"custom:FlexFusedBatchNormGradV3", batch_norm_gradient},
    {"custom:FlexFusedBatchNormV3", batch_norm},
};

}  // namespace

std::span<const Rule> flex_batch_norm_rules() { return kRules; }

}  // namespace sanderling::tflite
