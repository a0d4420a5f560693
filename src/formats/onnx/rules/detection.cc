// What detectors do with boxes.
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/onnx/rules.h"
#include "ops/movement.h"
#include "ops/sample.h"
#include "ops/search.h"
#include "ops/suppress.h"

namespace sanderling::onnx {
namespace {

/// From a centre and a size to two corners.
Value* corners_of(Builder& builder, Value* boxes) {
  const std::vector<Value*> parts = formats::split(builder, boxes, 2, {2, 2});
  Value* half = formats::with_number(builder, BinaryFunction::kMultiply, parts[1], 0.5);
  return builder.add(ops::Concat{2},
                     {ops::binary(builder, BinaryFunction::kSubtract, parts[0], half),
                      ops::binary(builder, BinaryFunction::kAdd, parts[0], half)});
}

Results non_max_suppression(Operator& op) {
  Builder& builder = op.builder();
  const auto given = [&](int index) {
    return op.has_input(index) && product(op.input(index)->shape()) != 0 ? op.input(index)
                                                                         : nullptr;
  };
  Value* boxes = op.input(0);
  formats::require_rank(boxes, 3, "boxes");
  if (op.flag("center_point_box")) boxes = corners_of(builder, boxes);
  Value* most = given(2) ? given(2) : ops::integers(builder, {0});
  Value* places =
      builder.add_node(ops::Suppress{}, {boxes, op.input(1), most, given(3), given(4)})[0];
  Value* is_picked = formats::compare_with_number(builder, formats::Relation::kGreater, places, -1);
  Value* slots = builder.add(ops::NonZero{}, {is_picked});
  Value* picked = ops::unsqueeze(builder, formats::gather_nd(builder, places, slots), {1});
  return builder.add(ops::Concat{1}, {ops::slice(builder, slots, 1, 0, 2), picked});
}

Results roi_align(Operator& op) {
  const ops::RegionAlign attributes{
      .cells = {op.integer("output_height", 1), op.integer("output_width", 1)},
      .samples = op.integer("sampling_ratio", 0),
      .scale = op.real("spatial_scale", 1),
      .half_pixel = (op.opset() >= 16 || op.has("coordinate_transformation_mode")) &&
                    op.choice<bool>("coordinate_transformation_mode",
                                    {{"half_pixel", true}, {"output_half_pixel", false}}),
      .maximum = op.choice<bool>("mode", {{"avg", false}, {"max", true}})};
  return op.builder().add(attributes, {op.input(0), op.input(1), op.input(2)});
}

constexpr Rule kRules[] = {
    {"NonMaxSuppression", non_max_suppression},
    {"RoiAlign", roi_align},
};

}  // namespace

std::span<const Rule> detection_rules() { return kRules; }

}  // namespace sanderling::onnx
