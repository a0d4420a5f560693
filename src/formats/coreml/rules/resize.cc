#include "ops/resize.h"
#include <algorithm>
#include <cmath>
#include "base/limits.h"
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/resizing.h"
#include "ops/movement.h"
#include "ops/sample.h"

namespace sanderling::coreml {
namespace {

using Coordinates = ops::Resize::Coordinates;

ops::Resize linearly(Coordinates coordinates) { return {ops::Resize::Mode::kLinear, coordinates}; }

/// As TensorFlow does it, whose operators these stand for.
ops::Resize by_nearest(Coordinates coordinates) {
  return {.mode = ops::Resize::Mode::kNearest, .coordinates = coordinates, .inverse_scale = true};
}

/// `sizes` is a list of int64, for the last axes.
Value* resize_to(Builder& builder, const ops::Resize& resize, Value* x, Value* sizes) {
  const std::int64_t count = formats::fixed_size(sizes, 0, "sizes");
  require(count <= x->rank(), "{} sizes do not fit shape {}", count, to_string(x->shape()));
  return formats::resize_axes(builder, resize, x, sizes, formats::count_up(-count, 0));
}

/// floor(size * factor) for the height and the width. The ratio of the sizes is then the scale.
Value* scaled_sizes(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  require(x->rank() >= 2, "shape {} has no height and width", to_string(x->shape()));
  Values sizes;
  int axis = x->rank() - 2;
  for (const std::string_view name : {"scale_factor_height", "scale_factor_width"}) {
    const float factor = op.real(name, 1);
    require(factor > 0 && factor <= kMaxWindow, "'{}' is {}", name, factor);
    const Dim size = ops::axis_sizes(x)[axis++];
    if (factor == std::floor(factor)) {
      sizes.push_back(ops::sizes(builder, x, {size * static_cast<std::int64_t>(factor)}));
      continue;
    }
    Value* real = formats::cast(builder, ops::sizes(builder, x, {size}), DType::kFloat32);
    real = formats::with_number(builder, BinaryFunction::kMultiply, real, factor);
    sizes.push_back(formats::cast(builder, real, DType::kInt64));
  }
  return builder.add(ops::Concat{0}, sizes);
}

Results upsample_nearest(Operator& op) {
  return resize_to(op.builder(), by_nearest(Coordinates::kAsymmetric), op.input(),
                   scaled_sizes(op));
}

Results upsample_bilinear(Operator& op) {
  const bool aligns = op.flag("align_corners", true);
  const bool shifts = op.flag("half_pixel_centers", !aligns);
  support(!aligns || !shifts, "both align_corners and half_pixel_centers");
  const Coordinates otherwise = shifts ? Coordinates::kHalfPixel : Coordinates::kAsymmetric;
  return resize_to(op.builder(), linearly(aligns ? Coordinates::kAlignCorners : otherwise),
                   op.input(), scaled_sizes(op));
}

Value* target_sizes(Operator& op) {
  return ops::integers(op.builder(),
                       {op.integer("target_size_height", 1), op.integer("target_size_width", 1)});
}

Value* resize_linearly(Operator& op, Value* sizes) {
  if (op.text("sampling_mode", "default") == "align_corners") {
    // It differs from the strict form only there.
    support(std::ranges::count(formats::constant_integers(sizes, "sizes"), 1) == 0,
            "ALIGN_CORNERS to a size of 1");
  }
  const auto coordinates =
      op.choice<Coordinates>("sampling_mode", {{"default", Coordinates::kAsymmetric},
                                               {"strict_align_corners", Coordinates::kAlignCorners},
                                               {"align_corners", Coordinates::kAlignCorners},
                                               {"unalign_corners", Coordinates::kHalfPixel}});
  return resize_to(op.builder(), linearly(coordinates), op.input(), sizes);
}

Results resize_bilinear(Operator& op) { return resize_linearly(op, target_sizes(op)); }

Results resize_nearest(Operator& op) {
  return resize_to(op.builder(), by_nearest(Coordinates::kHalfPixelUnshifted), op.input(),
                   target_sizes(op));
}

/// A size of 0 keeps that of x.
Results resize(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  const std::int64_t count = op.integer("resized_dims");
  require(count >= 1 && count <= x->rank(), "resized_dims is {}", count);
  Value* sizes = formats::cast(builder, op.input("shape"), DType::kInt64);
  formats::require_rank(sizes, 1, "sizes");
  sizes = ops::slice(builder, sizes, 0, -count, kMaxElements);
  const Dims own = ops::axis_sizes(x);
  sizes = formats::select(
      builder, formats::compare_with_number(builder, formats::Relation::kEqual, sizes, 0),
      ops::sizes(builder, x, Dims(own.end() - count, own.end())), sizes);
  if (op.choice<bool>("interpolation_mode", {{"linear", true}, {"nearest_neighbor", false}}))
    return resize_linearly(op, sizes);
  const auto coordinates =
      op.choice<Coordinates>("sampling_mode", {{"default", Coordinates::kHalfPixelUnshifted}});
  return resize_to(builder, by_nearest(coordinates), x, sizes);
}

Value* sample_at(Operator& op, Value* points) {
  using ops::Sample;
  Builder& builder = op.builder();
  const bool aligns = op.flag("align_corners");
  const Sample::Units normalized = aligns ? Sample::Units::kCenters : Sample::Units::kEdges;
  const Sample sample{
      op.choice<Sample::Mode>("sampling_mode", {{"bilinear", Sample::Mode::kLinear},
                                                {"nearest", Sample::Mode::kNearest}}),
      op.choice<Sample::Outside>("padding_mode", {{"constant", Sample::Outside::kZeros},
                                                  {"border", Sample::Outside::kEdge},
                                                  {"reflection", Sample::Outside::kReflection},
                                                  {"symmetric", Sample::Outside::kReflection}}),
      op.choice<Sample::Units>("coordinates_mode", {{"unnormalized", Sample::Units::kElements},
                                                    {"normalized_minus_one_to_one", normalized},
                                                    {"normalized_zero_to_one", normalized}})};
  // A Sample mirrors at -1 and 1. "symmetric" mirrors at the outer edges, and "reflection" at the
  // centres of the outer elements.
  const std::string padding = op.text("padding_mode", "");
  const auto mirror = padding == "symmetric" ? Sample::Units::kEdges : Sample::Units::kCenters;
  support(sample.outside != Sample::Outside::kReflection || sample.units == mirror,
          "padding_mode '{}' with these coordinates and align_corners", padding);
  if (op.text("coordinates_mode", "") == "normalized_zero_to_one")
    points = op.call("linear_activation", {{"x", points}, {"alpha", 2.0F}, {"beta", -1.0F}});
  const float outside = op.real("padding_value", 0);
  if (outside == 0 || sample.outside != Sample::Outside::kZeros)
    return builder.add(sample, {op.input(), points});
  Value* lowered = formats::with_number(builder, BinaryFunction::kSubtract, op.input(), outside);
  return formats::with_number(builder, BinaryFunction::kAdd, builder.add(sample, {lowered, points}),
                              outside);
}

Results resample(Operator& op) {
  return sample_at(op, formats::cast(op.builder(), op.input("coordinates"), DType::kFloat32));
}

/// Each matrix takes an output's [x, y, 1] to a point of the input. Both run from -1 to 1.
Results affine(Operator& op) {
  Builder& builder = op.builder();
  support(
      op.flag("align_corners") && op.text("coordinates_mode", "") == "normalized_minus_one_to_one",
      "other coordinates than aligned corners from -1 to 1");
  Value* x = op.input();
  formats::require_rank(x, 4, "input");
  Value* matrices = ops::reshape(builder, op.input("transform_matrix"), {-1, 1, 1, 2, 3});
  Value* points = formats::part_at(builder, matrices, 4, 2);
  const Dims shape = {ops::axis_sizes(x)[0], 1, 1, 2};
  for (const int column : {0, 1}) {
    const std::int64_t size = op.integer(column == 0 ? "output_width" : "output_height");
    support(size > 1, "an output size of {}", size);
    Value* places = formats::cast(builder, formats::range(builder, x, size), DType::kFloat32);
    places = op.call("linear_activation",
                     {{"x", formats::with_trailing_axes(builder, places, 1 + column)},
                      {"alpha", 2 / static_cast<float>(size - 1)},
                      {"beta", -1.0F}});
    Value* term = ops::binary(builder, BinaryFunction::kMultiply, places,
                              formats::part_at(builder, matrices, 4, column));
    points = ops::binary(builder, BinaryFunction::kAdd, points, term);
  }
  return sample_at(op, builder.add(ops::Expand{}, {points, ops::sizes(builder, x, shape)}));
}

constexpr Rule kRules[] = {
    {"affine", affine},
    {"resample", resample},
    {"resize", resize},
    {"resize_bilinear", resize_bilinear},
    {"resize_nearest_neighbor", resize_nearest},
    {"upsample_bilinear", upsample_bilinear},
    {"upsample_nearest_neighbor", upsample_nearest},
};

}  // namespace

std::span<const Rule> resize_rules() { return kRules; }

}  // namespace sanderling::coreml
