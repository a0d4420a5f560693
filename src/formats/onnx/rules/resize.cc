#include "ops/resize.h"

#include <algorithm>

#include "formats/onnx/rules.h"
#include "graph/elements.h"

namespace sanderling::onnx {
namespace {

using Coordinates = ops::Resize::Coordinates;
using Mode = ops::Resize::Mode;
using Rounding = ops::Resize::Rounding;

Mode read_mode(Operator& op) {
  return op.choice<Mode>("mode", {{"nearest", Mode::kNearest}, {"linear", Mode::kLinear}});
}

/// `list` holds sizes or scales for `axes`.
Value* add_resize(Operator& op, const ops::Resize& resize, Value* list, const Integers& axes) {
  Builder& builder = op.builder();
  Value* x = resize.mode == Mode::kNearest ? op.moved_input(0) : op.input(0);
  const int rank = x->rank();
  require(formats::fixed_size(list, 0, "sizes or scales") == std::ssize(axes),
          "there must be one size or scale for each of {} axes", axes.size());
  const bool has_scales = is_float(list->dtype());
  Value* unchanged = has_scales ? builder.constant(make_tensor(std::vector(rank, 1.0F), {rank}))
                                : ops::sizes(builder, x, ops::axis_sizes(x));
  Integers indices = formats::count_up(0, rank);
  for (int i = 0; i < std::ssize(axes); ++i) indices[ops::resolve_axis(axes[i], rank)] = rank + i;

  const bool is_image = rank == 4;
  if (is_image) {
    x = ops::change_layout(builder, x, ops::kToChannelsLast);
    indices = ops::permute(indices, ops::kToChannelsLast);
  }
  list = formats::pick(builder, unchanged, list, indices);
  Value* y = builder.add(resize, {x, has_scales ? nullptr : list, has_scales ? list : nullptr});
  return is_image ? ops::change_layout(builder, y, ops::kToChannelsFirst) : y;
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
  support(scales->constant() != nullptr, "scales computed during a run, in opset 10");
  require(scales->constant()->size() <= kSmallTensor, "there are too many scales");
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

Results resize(Operator& op) {
  if (op.opset() < 11) return resize_of_opset_10(op);
  // These apply only to modes that are refused.
  op.ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  support(!op.flag("antialias"), "antialias");
  op.choice<bool>("keep_aspect_ratio_policy", {{"stretch", true}});
  const ops::Resize attributes{
      read_mode(op),
      op.choice<Coordinates>("coordinate_transformation_mode",
                             {{"half_pixel", Coordinates::kHalfPixel},
                              {"pytorch_half_pixel", Coordinates::kHalfPixelUnlessOne},
                              {"tf_half_pixel_for_nn", Coordinates::kHalfPixelUnshifted},
                              {"align_corners", Coordinates::kAlignCorners},
                              {"asymmetric", Coordinates::kAsymmetric}}),
      op.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                           {"round_prefer_ceil", Rounding::kHalfUp},
                                           {"floor", Rounding::kFloor},
                                           {"ceil", Rounding::kCeil}})};
  const auto is_given = [&](int index) {
    return op.has_input(index) && product(op.input(index)->shape()) != 0;
  };
  require(is_given(2) != is_given(3), "it must have either scales or sizes");
  return add_resize(op, attributes, op.input(is_given(2) ? 2 : 3),
                    op.integers("axes", all_axes(op)));
}

constexpr Rule kRules[] = {
    {"Resize", resize},
    {"Upsample", upsample},
};

}  // namespace

std::span<const Rule> resize_rules() { return kRules; }

}  // namespace sanderling::onnx
