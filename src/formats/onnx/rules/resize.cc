#include "ops/resize.h"

#include <algorithm>

#include "formats/deferral.h"
#include "formats/indexing.h"
#include "formats/onnx/rules.h"
#include "graph/elements.h"
#include "ops/movement.h"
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

void check_axes(const Value* list, const Integers& axes, int rank) {
  require(formats::fixed_size(list, 0, "sizes or scales") == std::ssize(axes) && list->rank() == 1,
          "there must be one size or scale for each of {} axes", axes.size());
  require(std::ranges::count(ops::Reduce::reduced_axes(axes, rank), true) == std::ssize(axes),
          "it lists an axis twice");
}

/// `list` holds sizes or scales for `axes`.
Value* add_resize(Operator& op, const ops::Resize& resize, Value* list, const Integers& axes) {
  Builder& builder = op.builder();
  Value* x = resize.mode == Mode::kNearest ? op.moved_input(0) : op.input(0);
  const int rank = x->rank();
  check_axes(list, axes, rank);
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

/// Lists with an entry for each resized axis. The scales may be null.
struct Targets {
  Value* sizes;
  Value* scales;
};

/// With a `policy`, the sizes are bounds, and every axis takes the least or the greatest scale.
Targets resolve_targets(Builder& builder, Value* x, Value* list, const Integers& axes,
                        std::optional<ReduceFunction> policy) {
  check_axes(list, axes, x->rank());
  const bool has_scales = is_float(list->dtype());
  if (!has_scales && !policy) return {list, nullptr};
  Dims before;
  for (const std::int64_t axis : axes) {
    before.push_back(ops::axis_sizes(x)[ops::resolve_axis(axis, x->rank())]);
  }
  Value* lengths = formats::cast(builder, ops::sizes(builder, x, before), DType::kFloat32);
  Value* scales = formats::cast(builder, list, DType::kFloat32);
  if (!has_scales) {
    scales = ops::binary(builder, BinaryFunction::kDivide, scales, lengths);
    scales = builder.add(ops::Expand{}, {formats::reduce(builder, *policy, scales, {0}),
                                         ops::integers(builder, {std::ssize(axes)})});
  }
  Value* sizes = ops::binary(builder, BinaryFunction::kMultiply, lengths, scales);
  if (!has_scales) sizes = formats::with_number(builder, BinaryFunction::kAdd, sizes, 0.5);
  return {formats::cast(builder, sizes, DType::kInt64), scales};
}

bool is_always(const Value* list, const std::vector<double>& values) {
  return list->constant() && Reader(*list->constant()).reals() == values;
}

/// Resizes axis by axis. `region` lists where each axis starts and then where each ends, or is
/// null.
Value* resample(Builder& builder, ops::Resample attributes, Value* x, const Integers& axes,
                const Targets& targets, Value* region) {
  const DType dtype = x->dtype();
  const bool fits_float = is_float(dtype) ? dtype != DType::kFloat64 : element_size(dtype) <= 2;
  x = formats::cast(builder, x, fits_float ? DType::kFloat32 : DType::kFloat64);
  if (region != nullptr) {
    region = ops::reshape(builder, formats::cast(builder, region, DType::kFloat32),
                          {2, std::ssize(axes)});
  }
  for (int i = 0; i < std::ssize(axes); ++i) {
    attributes.axis = ops::resolve_axis(axes[i], x->rank());
    Value* size = ops::slice(builder, targets.sizes, 0, i, i + 1);
    Value* scale = targets.scales ? ops::slice(builder, targets.scales, 0, i, i + 1) : nullptr;
    Value* bounds = region ? formats::part_at(builder, region, 1, i) : nullptr;
    const bool keeps_size =
        scale ? is_always(scale, {1}) : size->fact.contents == Dims{x->shape()[attributes.axis]};
    if (keeps_size && (!bounds || is_always(bounds, {0, 1}))) continue;
    x = builder.add(attributes, {x, size, scale, bounds});
  }
  if (!is_float(dtype)) x = formats::unary(builder, UnaryFunction::kRound, x);
  return formats::cast(builder, x, dtype);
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
  const Targets targets = resolve_targets(op.builder(), op.input(0), list, axes, policy);
  return resample(op.builder(), attributes, op.input(0), axes, targets,
                  crops ? op.input(1) : nullptr);
}

constexpr Rule kRules[] = {
    {"Resize", resize},
    {"Upsample", upsample},
};

}  // namespace

std::span<const Rule> resize_rules() { return kRules; }

}  // namespace sanderling::onnx
