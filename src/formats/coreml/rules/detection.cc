#include "base/limits.h"
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "ops/movement.h"
#include "ops/suppress.h"

namespace sanderling::coreml {
namespace {

using enum BinaryFunction;

/// From a centre and a size along the last axis to two corners.
Value* as_corners(Builder& builder, Value* boxes) {
  const Values parts = formats::split(builder, boxes, 2, {2, 2});
  Value* half = formats::with_number(builder, kMultiply, parts[1], 0.5);
  return builder.add(ops::Concat{2}, {ops::binary(builder, kSubtract, parts[0], half),
                                      ops::binary(builder, kAdd, parts[0], half)});
}

/// The places of the boxes to keep, as [batch, most], filled up with -1. A box has the score of its
/// best class.
Value* pick_boxes(Operator& op, Value* boxes, Value* scores) {
  Builder& builder = op.builder();
  support(!op.flag("per_class_suppression") || formats::fixed_size(scores, 2, "scores") == 1,
          "per_class_suppression");
  const std::int64_t most = op.integer("max_boxes");
  require(most >= 0 && most <= kMaxElements, "max_boxes is {}", most);
  Value* best = formats::transpose_matrix(
      builder, formats::reduce(builder, ReduceFunction::kMaximum, scores, {2}));
  Value* places =
      builder.add_node(ops::Suppress{.keeps_equal_score = true},
                       {as_corners(builder, boxes), best, ops::integers(builder, {most}),
                        op.input("iou_threshold"), op.optional_input("score_threshold")})[0];
  places = ops::squeeze(builder, places, {1});
  Value* pads = ops::sizes(builder, places, {0, 0, 0, most - ops::axis_sizes(places)[1]});
  return builder.add(ops::Pad{}, {places, pads, ops::scalar(builder, -1, {DType::kInt64})});
}

/// From iOS 17 on, it has no score threshold and no count, and the boxes lie along the last axis.
Results non_maximum_suppression(Operator& op) {
  Builder& builder = op.builder();
  const auto turned = [&](Value* x) {
    formats::require_rank(x, 3, "boxes and scores");
    return op.has("score_threshold") ? x : formats::transpose_matrix(builder, x);
  };
  Value* boxes = turned(op.input("boxes"));
  Value* scores = turned(op.input("scores"));
  Value* places = pick_boxes(op, boxes, scores);
  const auto picked = [&](Value* rows) {
    // A place of -1 takes this last row of zeros.
    rows = builder.add(ops::Pad{}, {rows, ops::integers(builder, {0, 0, 0, 0, 1, 0})});
    return turned(formats::take(builder, rows, {formats::coordinates(builder, places, 0), places}));
  };
  Value* is_box =
      formats::compare_with_number(builder, formats::Relation::kGreaterOrEqual, places, 0);
  Value* count = op.call(
      "reduce_sum", {{"x", formats::cast(builder, is_box, DType::kInt32)}, {"axes", Integers{1}}});
  return Values{picked(boxes), picked(scores), places, count};
}

constexpr Rule kRules[] = {{"non_maximum_suppression", non_maximum_suppression}};

}  // namespace

std::span<const Rule> detection_rules() { return kRules; }

}  // namespace sanderling::coreml
