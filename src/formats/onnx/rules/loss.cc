// Losses for classification. Scores are [batch, classes, ...], and labels lack the class axis.
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/onnx/rules.h"
#include "formats/precision.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

enum class LossReduction { kMean, kSum, kNone };

Value* sum_of_all(Builder& builder, Value* x) {
  Value* axes = ops::integers(builder, formats::count_up(0, x->rank()));
  return builder.add(ops::Reduce{ReduceFunction::kSum, /*keep_dims=*/false}, {x, axes});
}

/// `is_ignored` may be null.
Value* zero_if(Builder& builder, Value* is_ignored, Value* x) {
  if (is_ignored == nullptr) return x;
  return formats::select(builder, is_ignored, ops::scalar(builder, 0, x->encoding()), x);
}

/// The weight of each label's class.
Value* label_weights(Operator& op, Value* labels, const Value* scores) {
  Builder& builder = op.builder();
  if (!op.has_input(2)) {
    return builder.add(ops::Expand{}, {ops::scalar(builder, 1, scores->encoding()),
                                       ops::sizes(builder, labels, ops::axis_sizes(labels))});
  }
  Value* weights = formats::widen_float(builder, op.input(2));
  require(may_be_equal(weights->shape(), Dims{scores->shape()[1]}),
          "weights of shape {} do not fit the classes", to_string(weights->shape()));
  return formats::take(builder, weights, {labels}, ops::Bounds::kStrict);
}

Value* likelihood_loss(Operator& op, Value* scores) {
  Builder& builder = op.builder();
  Value* labels = op.input(1);
  Dims label_shape = scores->shape();
  if (scores->rank() >= 2) label_shape.erase(label_shape.begin() + 1);
  require(scores->rank() >= 2 && may_be_equal(label_shape, labels->shape()),
          "labels of shape {} do not fit scores of shape {}", to_string(labels->shape()),
          to_string(scores->shape()));
  Value* is_ignored = nullptr;
  if (op.has("ignore_index")) {
    labels = formats::cast(builder, labels, DType::kInt64);
    is_ignored = formats::compare(builder, formats::Relation::kEqual, labels,
                                  ops::integers(builder, {op.integer("ignore_index")}));
    labels = zero_if(builder, is_ignored, labels);
  }
  Value* picked = formats::gather_elements(builder, scores, ops::unsqueeze(builder, labels, {1}), 1,
                                           ops::Bounds::kStrict);
  Value* weights = zero_if(builder, is_ignored, label_weights(op, labels, scores));
  Value* losses =
      formats::unary(builder, UnaryFunction::kNegate, ops::squeeze(builder, picked, {1}));
  losses = ops::binary(builder, BinaryFunction::kMultiply, zero_if(builder, is_ignored, losses),
                       weights);

  const auto reduction = op.choice<LossReduction>("reduction", {{"mean", LossReduction::kMean},
                                                                {"sum", LossReduction::kSum},
                                                                {"none", LossReduction::kNone}});
  if (reduction != LossReduction::kNone) losses = sum_of_all(builder, losses);
  if (reduction == LossReduction::kMean) {
    losses = ops::binary(builder, BinaryFunction::kDivide, losses, sum_of_all(builder, weights));
  }
  return formats::cast(builder, losses, op.input(0)->dtype());
}

Results negative_log_likelihood(Operator& op) {
  return likelihood_loss(op, formats::widen_float(op.builder(), op.input(0)));
}

Results softmax_cross_entropy(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* scores = formats::log_softmax(builder, formats::widen_float(builder, x), 1);
  std::vector results = {likelihood_loss(op, scores)};
  if (op.output_count() > 1) results.push_back(formats::cast(builder, scores, x->dtype()));
  return results;
}

constexpr Rule kRules[] = {
    {"NegativeLogLikelihoodLoss", negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
};

}  // namespace

std::span<const Rule> loss_rules() { return kRules; }

}  // namespace sanderling::onnx
