// Resizing, and reading images at computed points.
#include <algorithm>

#include "formats/openvino/rules.h"
#include "formats/resizing.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/sample.h"

namespace sanderling::openvino {
namespace {

using Coordinates = ops::Resize::Coordinates;
using Rounding = ops::Resize::Rounding;

ops::Resample read_filter(const Attributes& data) {
  const ops::Resize nearest{ops::Resize::Mode::kNearest, Coordinates::kHalfPixel};
  const ops::Resize linear{ops::Resize::Mode::kLinear, Coordinates::kHalfPixel};
  const float slope = data.real("cube_coeff", -0.75F);
  const bool antialias = data.flag("antialias");
  support(!antialias || !is_one_of(data.text("mode"), {"linear"}), "mode 'linear' with antialias");
  return data.choice<ops::Resample>(
      "mode", {{"nearest", {0, nearest}},
               {"linear", {0, linear}},
               {"linear_onnx", {0, linear}},
               {"cubic", {0, linear, /*cubic=*/true, slope}},
               {"bilinear_pillow", {0, linear, /*cubic=*/false, slope, true, true}},
               {"bicubic_pillow", {0, linear, /*cubic=*/true, slope, true, true}}});
}

/// The rounding "simple" goes up on an axis that shrinks, and down on one that grows.
Rounding simple_rounding(const Value* x, const Value* list, const Integers& axes) {
  const Tensor& targets = formats::constant_data(list, "sizes or scales");
  require(targets.size() == axes.size(), "there must be a size or scale for each axis");
  bool shrinks = false;
  bool grows = false;
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const int axis = ops::resolve_axis(axes[i], x->rank());
    const double unchanged =
        is_float(list->dtype()) ? 1 : static_cast<double>(formats::fixed_size(x, axis, "an input"));
    shrinks = shrinks || Reader(targets).real(i) < unchanged;
    grows = grows || Reader(targets).real(i) > unchanged;
  }
  support(!shrinks || !grows, "nearest_mode 'simple', shrinking one axis and growing another");
  return shrinks ? Rounding::kCeil : Rounding::kFloor;
}

Value* padded_for_interpolation(Operator& op) {
  Value* x = op.input(0);
  Integers pads;
  for (const std::string_view name : {"pads_begin", "pads_end"}) {
    Integers side = op.data().integers(name);
    side.resize(x->rank());
    pads.insert(pads.end(), side.begin(), side.end());
  }
  if (pads == Integers(pads.size())) return x;
  return op.builder().add(ops::Pad{}, {x, ops::integers(op.builder(), pads)});
}

/// The sizes or the scales, and the axes that they are for.
std::pair<Value*, Integers> interpolation_targets(Operator& op) {
  const Integers all = formats::count_up(0, op.input(0)->rank());
  if (op.opset() < 4) return {op.list(1), op.data().integers("axes", all)};
  const bool has_sizes =
      op.data().choice<bool>("shape_calculation_mode", {{"sizes", true}, {"scales", false}});
  // Before opset 11 there are inputs for both.
  const int scales = op.opset() < 11 ? 2 : 1;
  return {
      has_sizes ? op.list(1) : formats::cast(op.builder(), op.input(scales), DType::kFloat32),
      op.has_input(scales + 1) ? formats::constant_integers(op.input(scales + 1), "axes") : all};
}

Coordinates read_coordinates(const Operator& op) {
  if (op.opset() < 4)
    return op.data().flag("align_corners", true) ? Coordinates::kAlignCorners
                                                 : Coordinates::kAsymmetric;
  return op.data().choice<Coordinates>("coordinate_transformation_mode",
                                       {{"half_pixel", Coordinates::kHalfPixel},
                                        {"pytorch_half_pixel", Coordinates::kHalfPixelUnlessOne},
                                        {"asymmetric", Coordinates::kAsymmetric},
                                        {"tf_half_pixel_for_nn", Coordinates::kHalfPixelUnshifted},
                                        {"align_corners", Coordinates::kAlignCorners}});
}

Results interpolate(Operator& op) {
  Builder& builder = op.builder();
  Value* x = padded_for_interpolation(op);
  const auto [list, axes] = interpolation_targets(op);
  ops::Resample filter = read_filter(op.data());
  const Coordinates coordinates = read_coordinates(op);
  if (!filter.antialias) filter.resize.coordinates = coordinates;
  const auto rounding = op.data().choice<std::optional<Rounding>>(
      "nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                       {"round_prefer_ceil", Rounding::kHalfUp},
                       {"floor", Rounding::kFloor},
                       {"ceil", Rounding::kCeil},
                       {"simple", std::nullopt}});
  const bool is_nearest = filter.resize.mode == ops::Resize::Mode::kNearest;
  if (is_nearest)
    filter.resize.rounding =
        rounding && op.opset() >= 4 ? *rounding : simple_rounding(x, list, axes);
  if (is_nearest || (is_float(x->dtype()) && !filter.cubic && !filter.antialias))
    return formats::resize_axes(builder, filter.resize, x, list, axes);
  formats::ResizeTargets targets = formats::resolve_targets(builder, x, list, axes, std::nullopt);
  // As in Pillow, the scale is then the ratio of the sizes.
  if (filter.antialias) targets.scales = nullptr;
  return formats::resample(builder, filter, x, axes, targets, nullptr);
}

Results grid_sample(Operator& op) {
  using ops::Sample;
  const Attributes& data = op.data();
  const Sample attributes{
      data.choice<Sample::Mode>("mode", {{"bilinear", Sample::Mode::kLinear},
                                         {"nearest", Sample::Mode::kNearest},
                                         {"bicubic", Sample::Mode::kCubic}}),
      data.choice<Sample::Outside>("padding_mode", {{"zeros", Sample::Outside::kZeros},
                                                    {"border", Sample::Outside::kEdge},
                                                    {"reflection", Sample::Outside::kReflection}}),
      data.flag("align_corners") ? Sample::Units::kCenters : Sample::Units::kEdges};
  formats::require_rank(op.input(1), op.input(0)->rank(), "grid");
  return op.builder().add(attributes, {op.input(0), op.input(1)});
}

Results roi_align(Operator& op) {
  const Attributes& data = op.data();
  const ops::RegionAlign attributes{
      .cells = {data.integer("pooled_h"), data.integer("pooled_w")},
      .samples = data.integer("sampling_ratio"),
      .scale = data.real("spatial_scale"),
      .half_pixel =
          data.choice<bool>("aligned_mode", {{"asymmetric", false}, {"half_pixel_for_nn", true}}),
      .maximum = data.choice<bool>("mode", {{"avg", false}})};
  return op.builder().add(attributes, {op.input(0), op.input(1), op.indices(2)});
}

constexpr Rule kRules[] = {
    {"GridSample", grid_sample},
    {"Interpolate", interpolate},
    {"ROIAlign", roi_align},
};

}  // namespace

std::span<const Rule> sampling_rules() { return kRules; }

}  // namespace sanderling::openvino
