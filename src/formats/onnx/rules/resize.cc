#include "ops/resize.h"

#include <algorithm>

#include "formats/deferral.h"
#include "formats/onnx/rules.h"
#include "formats/resizing.h"
#include "graph/elements.h"
#include "ops/resample.h"

namespace sanderling::onnx {
namespace {

using Coordinates = ops::Resize::Coordinates;
using Mode = ops::Resize::Mode;
using Rounding = ops::Resize::Rounding;

Mode read_mode(Operator& op) {
  return op.choice<Mode>(
      "mode",
      {{"nearest", Mode::kNearest}, {"linear", Mode::kLinear}, {"bilinear", Mode::kLinear}});
}

Value* add_resize(Operator& op, const ops::Resize& resize, Value* list, const Integers& axes) {
  Value* x = resize.mode == Mode::kNearest ? op.moved_input(0) : op.input(0);
  return formats::resize_axes(op.builder(), resize, x, list, axes);
}

Integers all_axes(const Operator& op) { return formats::count_up(0, op.encoded_input(0)->rank()); }

Results upsample(Operator& op) {
  Value* scales = op.optional_input(1);
  if (scales == nullptr) {
    const std::vector<float> values = op.reals("scales");
    scales = op.builder().constant(make_tensor(values, {std::ssize(values)}));
  }
  return add_resize(op, {read_mode(op), Coordinates::kAsymmetric}, scales, all_axes(op));
}

/// Opset 10 does not say how to round. ONNX Runtime rounds up on an axis that shrinks, and down on
/// one that grows.
Rounding rounding_of_opset_10(const Value* scales) {
  require(formats::constant_data(scales, "scales").size() <= kSmallTensor,
          "there are too many scales");
  const std::vector<double> values = Reader(*scales->constant()).reals();
  const bool shrinks = std::ranges::any_of(values, [](double scale) { return scale < 1; });
  const bool grows = std::ranges::any_of(values, [](double scale) { return scale > 1; });
  support(!shrinks || !grows, "shrinking one axis and growing another, in opset 10");
  return shrinks ? Rounding::kCeil : Rounding::kFloor;
}

Value* resize_of_opset_10(Operator& op) {
  ops::Resize attributes{read_mode(op), Coordinates::kAsymmetric};
  if (attributes.mode == Mode::kNearest) attributes.rounding = rounding_of_opset_10(op.input(1));
  return add_resize(op, attributes, op.input(1), all_axes(op));
}

ops::Resample read_resampling(Operator& op) {
  const bool cubic = op.text("mode", "") == "cubic";
  const Mode mode = cubic ? Mode::kLinear : read_mode(op);
  const ops::Resize resize{
      mode,
      op.choice<Coordinates>("coordinate_transformation_mode",
                             {{"half_pixel", Coordinates::kHalfPixel},
                              {"half_pixel_symmetric", Coordinates::kHalfPixel},
                              {"pytorch_half_pixel", Coordinates::kHalfPixelUnlessOne},
                              {"tf_half_pixel_for_nn", Coordinates::kHalfPixelUnshifted},
                              {"tf_crop_and_resize", Coordinates::kAlignCorners},
                              {"align_corners", Coordinates::kAlignCorners},
                              {"asymmetric", Coordinates::kAsymmetric}}),
      op.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                           {"round_prefer_ceil", Rounding::kHalfUp},
                                           {"floor", Rounding::kFloor},
                                           {"ceil", Rounding::kCeil}})};
  return {.axis = 0,
          .resize = resize,
          .cubic = cubic,
          .cubic_slope = op.real("cubic_coeff_a", -0.75F),
          .antialias = op.flag("antialias") && mode == Mode::kLinear,
          .excludes_outside = op.flag("exclude_outside"),
          .centered = op.text("coordinate_transformation_mode", "") == "half_pixel_symmetric",
          .extrapolation = op.real("extrapolation_value", 0)};
}

Results resize(Operator& op) {
  if (op.opset() < 11) return resize_of_opset_10(op);
  const ops::Resample attributes = read_resampling(op);
  const auto policy = op.choice<std::optional<ReduceFunction>>(
      "keep_aspect_ratio_policy", {{"stretch", std::nullopt},
                                   {"not_larger", ReduceFunction::kMinimum},
                                   {"not_smaller", ReduceFunction::kMaximum}});
  const auto is_given = [&](int index) {
    return op.has_input(index) && product(op.input(index)->shape()) != 0;
  };
  // Beside sizes, a list of scales whose length is not known must be empty.
  const bool has_sizes = is_given(3) && (!is_given(2) || !all_constant(op.input(2)->shape()));
  require(has_sizes || (is_given(2) && !is_given(3)), "it must have either scales or sizes");
  Value* list = op.input(has_sizes ? 3 : 2);
  const Integers axes = op.integers("axes", all_axes(op));

  const bool crops = op.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
  const bool blends_integers =
      attributes.resize.mode == Mode::kLinear && !is_float(op.input(0)->dtype());
  if (!crops && !blends_integers && !attributes.cubic && !attributes.antialias &&
      !attributes.centered && !(policy && has_sizes)) {
    return add_resize(op, attributes.resize, list, axes);
  }
  const formats::ResizeTargets targets =
      formats::resolve_targets(op.builder(), op.input(0), list, axes, policy);
  return formats::resample(op.builder(), attributes, op.input(0), axes, targets,
                           crops ? op.input(1) : nullptr);
}

constexpr Rule kRules[] = {
    {"Resize", resize},
    {"Upsample", upsample},
};

}  // namespace

std::span<const Rule> resize_rules() { return kRules; }

}  // namespace sanderling::onnx
