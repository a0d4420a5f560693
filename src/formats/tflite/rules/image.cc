// Pooling, resizing and other changes to an image's height and width.
#include "formats/tflite/rules/window.h"
#include "ops/pool.h"
#include "ops/resize.h"

namespace sanderling::tflite {
namespace {

using Coordinates = ops::Resize::Coordinates;
using Mode = ops::Resize::Mode;
using Rounding = ops::Resize::Rounding;

Value* image(const Operator& op) {
  formats::require_rank(op.input(0), 4, "input");
  return op.moved_input(0);
}

template <ops::Pool::Function Function>
Results pool(Operator& op) {
  const auto& options = op.options<schema::PoolOptions>();
  const ops::Pool attributes{Function, read_window(options, options.height(), options.width())};
  return op.activate(op.add(attributes, {image(op)}), options.activation());
}

/// The root of the mean square.
Results l2_pool(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::PoolOptions>();
  const ops::Pool average{ops::Pool::Function::kAverage,
                          read_window(options, options.height(), options.width())};
  Value* x = op.real_input(0);
  Value* mean = builder.add(average, {ops::binary(builder, BinaryFunction::kMultiply, x, x)});
  Value* y = formats::unary(builder, UnaryFunction::kSqrt, mean);
  return op.encode(op.activate(y, options.activation()));
}

template <Mode How, typename Options>
Results resize(Operator& op) {
  Builder& builder = op.builder();
  const Options& options = op.options<Options>();
  support(!options.align_corners() || !options.half_pixel_centers(),
          "both align_corners and half_pixel_centers");
  ops::Resize attributes{
      .mode = How, .coordinates = Coordinates::kAsymmetric, .inverse_scale = true};
  if (options.align_corners()) {
    attributes.coordinates = Coordinates::kAlignCorners;
    attributes.rounding = Rounding::kHalfUp;
  } else if (options.half_pixel_centers()) {
    attributes.coordinates =
        How == Mode::kLinear ? Coordinates::kHalfPixel : Coordinates::kHalfPixelUnshifted;
  }
  Value* x = image(op);
  Value* area = formats::cast(builder, op.plain_input(1), DType::kInt64);
  require(area->shape() == Dims{2}, "the size must be a height and a width");
  Value* kept = ops::sizes(builder, x, ops::axis_sizes(x));
  return op.add(attributes, {x, formats::pick(builder, kept, area, {0, 4, 5, 3})});
}

const Permutation kSwapInnerParts = {0, 1, 3, 2, 4, 5};

Results depth_to_space(Operator& op) {
  const std::int64_t block =
      formats::checked_block_size(op.options<schema::DepthToSpaceOptions>().block_size());
  Value* x = image(op);
  const Dims size = ops::axis_sizes(x);
  const Dim depth = floor_divide(size[3], block * block);
  return formats::regroup(op.builder(), x, {size[0], size[1], size[2], block, block, depth},
                          kSwapInnerParts, {size[0], size[1] * block, size[2] * block, depth});
}

Results space_to_depth(Operator& op) {
  const std::int64_t block =
      formats::checked_block_size(op.options<schema::SpaceToDepthOptions>().block_size());
  Value* x = image(op);
  const Dims size = ops::axis_sizes(x);
  const Dim height = floor_divide(size[1], block);
  const Dim width = floor_divide(size[2], block);
  return formats::regroup(op.builder(), x, {size[0], height, block, width, block, size[3]},
                          kSwapInnerParts, {size[0], height, width, size[3] * block * block});
}

constexpr Rule kRules[] = {
    {"AVERAGE_POOL_2D", pool<ops::Pool::Function::kAverage>},
    {"DEPTH_TO_SPACE", depth_to_space},
    {"L2_POOL_2D", l2_pool},
    {"MAX_POOL_2D", pool<ops::Pool::Function::kMaximum>},
    {"RESIZE_BILINEAR", resize<Mode::kLinear, schema::BilinearOptions>},
    {"RESIZE_NEAREST_NEIGHBOR", resize<Mode::kNearest, schema::NearestOptions>},
    {"SPACE_TO_DEPTH", space_to_depth},
};

}  // namespace

std::span<const Rule> image_rules() { return kRules; }

}  // namespace sanderling::tflite
