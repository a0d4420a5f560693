// Flex operators for the gradients of activations, losses and changes of shape.
#include <algorithm>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/tflite/flex.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::tflite {
namespace {

using formats::Relation;

/// The gradient at an activation's input. `x` is its input or its output, as TensorFlow has it.
using Derivative = Value* (*)(const Arithmetic& math, Value* gradient, Value* x);

template <Derivative Apply>
Results gradient_first(Operator& op) {
  return Apply({op.builder()}, float_input(op, 0), float_input(op, 1));
}

template <Derivative Apply>
Results gradient_second(Operator& op) {
  return Apply({op.builder()}, float_input(op, 1), float_input(op, 0));
}

Value* choose(const Arithmetic& math, Value* x, Relation relation, double bound, Value* a,
              Value* b) {
  Value* holds = formats::compare_with_number(math.builder, relation, x, bound);
  return formats::select(math.builder, holds, a, b);
}

Value* of_relu(const Arithmetic& math, Value* gradient, Value* x) {
  return choose(math, x, Relation::kGreater, 0, gradient, math.number(0, x));
}

Value* of_relu6(const Arithmetic& math, Value* gradient, Value* x) {
  return choose(math, x, Relation::kLess, 6, of_relu(math, gradient, x), math.number(0, x));
}

Value* of_elu(const Arithmetic& math, Value* gradient, Value* y) {
  return choose(math, y, Relation::kLess, 0, math.times(gradient, math.plus(y, 1.0)), gradient);
}

Value* of_selu(const Arithmetic& math, Value* gradient, Value* y) {
  Value* below = math.times(gradient, math.plus(y, double{kSeluScale} * kSeluAlpha));
  return choose(math, y, Relation::kLess, 0, below, math.times(gradient, kSeluScale));
}

Value* of_softplus(const Arithmetic& math, Value* gradient, Value* x) {
  return math.times(gradient, formats::unary(math.builder, UnaryFunction::kSigmoid, x));
}

Value* of_tanh(const Arithmetic& math, Value* gradient, Value* y) {
  return math.times(gradient, math.minus(math.number(1, y), math.times(y, y)));
}

Value* of_sigmoid(const Arithmetic& math, Value* gradient, Value* y) {
  return math.times(math.times(gradient, y), math.minus(math.number(1, y), y));
}

Value* of_sqrt(const Arithmetic& math, Value* gradient, Value* y) {
  return math.over(math.times(gradient, 0.5), y);
}

Value* of_rsqrt(const Arithmetic& math, Value* gradient, Value* y) {
  return math.times(math.times(math.times(gradient, y), -0.5), math.times(y, y));
}

Value* of_reciprocal(const Arithmetic& math, Value* gradient, Value* y) {
  return math.times(math.times(gradient, -1.0), math.times(y, y));
}

Results leaky_relu_gradient(Operator& op) {
  const Arithmetic math{op.builder()};
  Value* gradient = float_input(op, 0);
  return choose(math, op.input(1), Relation::kGreater, 0, gradient,
                math.times(gradient, node_of(op).real("alpha", 0.2F)));
}

Value* sum_away(Builder& builder, Value* x, const Integers& axes) {
  return builder.add(ops::Reduce{ReduceFunction::kSum, /*keep_dims=*/false},
                     {x, ops::integers(builder, axes)});
}

Results bias_gradient(Operator& op) {
  Value* gradient = op.input(0);
  Integers axes = formats::count_up(0, gradient->rank());
  axes.erase(axes.begin() + channel_axis(node_of(op), gradient->rank()));
  return sum_away(op.builder(), gradient, axes);
}

/// The loss of each row, and its gradient at the logits.
Results cross_entropy(Builder& builder, Value* logits, Value* labels, Value* picked_logs) {
  Value* loss =
      formats::unary(builder, UnaryFunction::kNegate, sum_away(builder, picked_logs, {1}));
  return std::vector{loss,
                     Arithmetic{builder}.minus(builder.add(ops::Softmax{1}, {logits}), labels)};
}

Results dense_cross_entropy(Operator& op) {
  Builder& builder = op.builder();
  Value* logits = float_input(op, 0);
  formats::require_rank(logits, 2, "logits");
  formats::require_rank(op.input(1), 2, "labels");
  Value* logs = formats::log_softmax(builder, logits, 1);
  return cross_entropy(builder, logits, op.input(1), Arithmetic{builder}.times(op.input(1), logs));
}

Results sparse_cross_entropy(Operator& op) {
  Builder& builder = op.builder();
  Value* logits = float_input(op, 0);
  formats::require_rank(logits, 2, "logits");
  formats::require_rank(op.input(1), 1, "labels");
  Value* classes = ops::unsqueeze(builder, formats::cast(builder, op.input(1), DType::kInt64), {1});
  Value* is_label = formats::compare(builder, Relation::kEqual,
                                     formats::coordinates(builder, logits, 1), classes);
  Value* picked_logs = formats::gather_elements(builder, formats::log_softmax(builder, logits, 1),
                                                classes, 1, ops::Bounds::kStrict);
  return cross_entropy(builder, logits, formats::cast(builder, is_label, logits->dtype()),
                       picked_logs);
}

Results half_sum_of_squares(Operator& op) {
  const Arithmetic math{op.builder()};
  Value* x = float_input(op, 0);
  return math.times(sum_away(op.builder(), math.times(x, x), formats::count_up(0, x->rank())), 0.5);
}

/// For each of two shapes, the axes of their broadcast along which it has size 1. Equal shapes have
/// none.
Results broadcast_axes(Operator& op) {
  Integers first = formats::constant_integers(op.input(0), "shape");
  Integers second = formats::constant_integers(op.input(1), "shape");
  const bool are_equal = first == second;
  const std::size_t rank = std::max(first.size(), second.size());
  for (Integers* shape : {&first, &second}) shape->insert(shape->begin(), rank - shape->size(), 1);
  Integers first_axes;
  Integers second_axes;
  for (std::int64_t axis = 0; axis < std::ssize(first) && !are_equal; ++axis) {
    require(first[axis] == second[axis] || first[axis] == 1 || second[axis] == 1,
            "shapes {} and {} do not broadcast", to_string(first), to_string(second));
    if (first[axis] == 1) first_axes.push_back(axis);
    if (second[axis] == 1) second_axes.push_back(axis);
  }
  const auto list = [&](const Integers& axes) {
    return formats::cast(op.builder(), ops::integers(op.builder(), axes), op.result().dtype);
  };
  return std::vector{list(first_axes), list(second_axes)};
}

/// Where each of the given shapes starts in their concatenation.
Results concat_offsets(Operator& op) {
  Builder& builder = op.builder();
  formats::require_rank(op.input(1), 1, "shapes");
  const std::int64_t rank = formats::fixed_size(op.input(1), 0, "a shape");
  require(rank <= kSmallTensor, "a shape has {} sizes", rank);
  const auto list = [&](const Integers& values) {
    return formats::cast(builder, ops::integers(builder, values), op.input(1)->dtype());
  };
  Integers mask(rank);
  Value* start = list(mask);
  const std::int64_t axis = formats::constant_integer(op.input(0), "axis");
  mask[ops::resolve_axis(axis, static_cast<int>(rank))] = 1;
  const Arithmetic math{builder};
  std::vector<Value*> starts;
  for (int i = 1; i < op.input_count(); ++i) {
    starts.push_back(start);
    start = math.plus(start, math.times(op.input(i), list(mask)));
  }
  return starts;
}

/// The same slice of the elements' own places says where each part of the gradient goes.
Results strided_slice_gradient(Operator& op) {
  Builder& builder = op.builder();
  Value* gradient = op.input(4);
  Value* zeros = builder.add(ops::Expand{},
                             {formats::zero_element(builder, gradient->encoding()), op.input(0)});
  const Dims sizes = ops::axis_sizes(zeros);
  const auto shaped = [&](Value* row) {
    return builder.add(ops::Reshape{}, {row, ops::sizes(builder, zeros, sizes)});
  };
  Value* places = strided_slice_of(node_of(op))
                      .apply_inside(op, {shaped(formats::range(builder, zeros, product(sizes))),
                                         op.input(1), op.input(2), op.input(3)});
  return shaped(formats::put(builder, formats::flatten(builder, zeros), {places}, gradient));
}

constexpr Rule kRules[] = {
    {"custom:FlexBiasAddGrad", bias_gradient},
    {"custom:FlexBroadcastGradientArgs", broadcast_axes},
    {"custom:FlexConcatOffset", concat_offsets},
    {"custom:FlexEluGrad", gradient_first<of_elu>},
    {"custom:FlexL2Loss", half_sum_of_squares},
    {"custom:FlexLeakyReluGrad", leaky_relu_gradient},
    {"custom:FlexReciprocalGrad", gradient_second<of_reciprocal>},
    {"custom:FlexRelu6Grad", gradient_first<of_relu6>},
    {"custom:FlexReluGrad", gradient_first<of_relu>},
    {"custom:FlexRsqrtGrad", gradient_second<of_rsqrt>},
    {"custom:FlexSeluGrad", gradient_first<of_selu>},
    {"custom:FlexSigmoidGrad", gradient_second<of_sigmoid>},
    {"custom:FlexSoftmaxCrossEntropyWithLogits", dense_cross_entropy},
    {"custom:FlexSoftplusGrad", gradient_first<of_softplus>},
    {"custom:FlexSparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy},
    {"custom:FlexSqrtGrad", gradient_second<of_sqrt>},
    {"custom:FlexStridedSliceGrad", strided_slice_gradient},
    {"custom:FlexTanhGrad", gradient_second<of_tanh>},
};

}  // namespace

std::span<const Rule> flex_gradients_rules() { return kRules; }

}  // namespace sanderling::tflite
