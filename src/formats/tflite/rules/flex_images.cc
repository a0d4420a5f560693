// Flex operators for convolution, pooling and resizing, and their gradients. TensorFlow's filters
// are [height, width, inputs of a group, outputs], or if depthwise [height, width, inputs, outputs
// of each].
#include <algorithm>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/tflite/flex.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/pool_gradient.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

enum class FilterKind { kGrouped, kDepthwise };

/// The sizes of a filter, whose elements are in the order of these members.
struct Filter {
  Filter(FilterKind kind, const Integers& shape, std::int64_t channels) {
    require(shape.size() == 4 && element_count(shape) > 0 && channels > 0 &&
                (kind == FilterKind::kDepthwise ? channels == shape[2] : channels % shape[2] == 0),
            "a filter of shape {} does not fit {} channels", to_string(shape), channels);
    height = shape[0];
    width = shape[1];
    inputs = kind == FilterKind::kDepthwise ? 1 : shape[2];
    groups = channels / inputs;
    outputs = kind == FilterKind::kDepthwise ? shape[3] : shape[3] / groups;
  }

  std::int64_t height;
  std::int64_t width;
  std::int64_t inputs;  ///< Of one group, as the outputs are.
  std::int64_t groups;
  std::int64_t outputs;
};

Value* image_input(const Operator& op, int index) {
  formats::require_rank(op.input(index), 4, "images and filters");
  return float_input(op, index);
}

Integers fixed_shape(const Value* x) {
  Integers shape(x->rank());
  for (int axis = 0; axis < x->rank(); ++axis)
    shape[axis] = formats::fixed_size(x, axis, "a filter");
  return shape;
}

template <FilterKind Kind>
Results flex_convolution(Operator& op) {
  Builder& builder = op.builder();
  Value* x = image_input(op, 0);
  const Filter filter(Kind, fixed_shape(image_input(op, 1)), formats::fixed_size(x, 3, "an input"));
  const formats::Windows windows = flex_windows(node_of(op), filter.height, filter.width);
  Value* weights =
      ops::reshape(builder, op.input(1),
                   {filter.height, filter.width, filter.inputs, filter.groups * filter.outputs});
  constexpr ops::WeightAxes kHwio = {3, 0, 1, 2};
  return builder.add(ops::Conv{windows.plane(0, 2), kHwio, filter.groups}, {x, weights});
}

template <FilterKind Kind>
Results input_gradient(Operator& op) {
  Builder& builder = op.builder();
  Value* shape = op.input(0);
  Value* gradient = image_input(op, 2);
  formats::require_rank(shape, 1, "sizes");
  support(formats::fixed_size(shape, 0, "sizes") == 4, "sizes without the batch and channels");
  const std::optional<Dims>& sizes = shape->fact.contents;
  const std::int64_t channels = sizes && sizes->back().is_constant()
                                    ? sizes->back().value()
                                    : formats::constant_integers(shape, "sizes")[3];
  const Filter filter(Kind, fixed_shape(image_input(op, 1)), channels);
  const formats::Windows forward = flex_windows(node_of(op), filter.height, filter.width);
  formats::Windows windows = forward;
  formats::fit_to_output_shape(windows, gradient, shape);
  for (std::size_t i = 0; i < windows.axes.size(); ++i) {
    windows.axes[i].pad_before += forward.axes[i].pad_before;
    windows.axes[i].pad_after -= forward.axes[i].pad_before;
  }
  Value* weights =
      formats::regroup(builder, op.input(1),
                       {filter.height, filter.width, filter.inputs, filter.groups, filter.outputs},
                       {3, 2, 0, 1, 4}, {channels, filter.height, filter.width, filter.outputs});
  return formats::convolve_transposed(builder, windows, filter.groups, gradient, weights, nullptr,
                                      formats::plain_conv(builder));
}

/// For each output pixel of the window, the pixels of x under it: [batch, height, width, taps *
/// channels].
Value* patches(Builder& builder, Value* x, const ops::Window& window) {
  constexpr std::int64_t kMostTaps = 1024;
  const std::int64_t height = formats::fixed_size(x, 1, "an input");
  const std::int64_t width = formats::fixed_size(x, 2, "an input");
  const ops::WindowAxis rows = window.resolve(0, height);
  const ops::WindowAxis columns = window.resolve(1, width);
  support(rows.size * columns.size <= kMostTaps, "a filter of more than {} taps", kMostTaps);
  Value* pads = ops::integers(builder, {0, rows.pad_before, columns.pad_before, 0,  //
                                        0, rows.pad_after, columns.pad_after, 0});
  Value* padded = builder.add(ops::Pad{}, {x, pads});
  const std::int64_t last_row = padded->shape()[1].value() - rows.span();
  const std::int64_t last_column = padded->shape()[2].value() - columns.span();
  require(last_row >= 0 && last_column >= 0, "the filter does not fit the padded input");
  Value* axes = ops::integers(builder, {1, 2});
  Value* steps = ops::integers(builder, {rows.stride, columns.stride});
  std::vector<Value*> taps;
  for (std::int64_t row = 0; row < rows.span(); row += rows.dilation) {
    for (std::int64_t column = 0; column < columns.span(); column += columns.dilation) {
      Value* ends = ops::integers(builder, {row + last_row + 1, column + last_column + 1});
      taps.push_back(builder.add(
          ops::Slice{}, {padded, ops::integers(builder, {row, column}), ends, axes, steps}));
    }
  }
  return builder.add(ops::Concat{3}, taps);
}

/// One matrix product for each group, whose sums run over the batch and the output's pixels.
template <FilterKind Kind>
Results filter_gradient(Operator& op) {
  Builder& builder = op.builder();
  const Integers shape = formats::constant_integers(op.input(1), "filter's sizes");
  const Filter filter(Kind, shape, formats::fixed_size(image_input(op, 0), 3, "an input"));
  const formats::Windows windows = flex_windows(node_of(op), filter.height, filter.width);
  Value* x = patches(builder, op.input(0), windows.plane(0, 2));
  Value* gradient = image_input(op, 2);
  const Dims expected = {x->shape()[0], x->shape()[1], x->shape()[2],
                         filter.groups * filter.outputs};
  require(may_be_equal(gradient->shape(), expected), "the gradient has shape {}, not {}",
          to_string(gradient->shape()), to_string(expected));
  const auto pixels = [](const Value* image) {
    const Dims sizes = ops::axis_sizes(image);
    return sizes[0] * sizes[1] * sizes[2];
  };
  const std::int64_t taps = filter.height * filter.width;
  Value* a = formats::regroup(builder, x, {pixels(x), taps, filter.groups, filter.inputs},
                              {2, 1, 3, 0}, {filter.groups, taps * filter.inputs, pixels(x)});
  Value* b = formats::transpose(
      builder, ops::reshape(builder, gradient, {pixels(gradient), filter.groups, filter.outputs}),
      {1, 0, 2});
  Value* sums = builder.add(ops::MatMul{}, {a, b});
  return ops::reshape(builder, formats::transpose(builder, sums, {1, 0, 2}), to_dims(shape));
}

ops::Pool pool_of(const Operator& op, ops::Pool::Function function) {
  const NodeDefinition node = node_of(op);
  const Integers sizes = spatial_entries(node, "ksize");
  return {function, flex_windows(node, sizes[0], sizes[1]).plane(0, 2)};
}

template <ops::Pool::Function Function>
Results flex_pool(Operator& op) {
  return op.builder().add(pool_of(op, Function), {image_input(op, 0)});
}

Results max_pool_gradient(Operator& op) {
  return op.builder().add(ops::PoolGradient{pool_of(op, ops::Pool::Function::kMaximum)},
                          {image_input(op, 0), image_input(op, 2)});
}

Results average_pool_gradient(Operator& op) {
  Builder& builder = op.builder();
  Value* gradient = image_input(op, 1);
  Value* x =
      builder.add(ops::Expand{}, {ops::scalar(builder, 0, gradient->encoding()), op.input(0)});
  return builder.add(ops::PoolGradient{pool_of(op, ops::Pool::Function::kAverage)}, {x, gradient});
}

/// Resizing is a matrix product along each axis, and resizing an identity matrix gives that matrix.
/// `sizes` is the height and width from before the resizing.
Value* resize_gradient(const Operator& op, const Builtin& resize, const Integers& sizes) {
  Builder& builder = op.builder();
  Value* y = image_input(op, 0);
  require(sizes.size() == 2 && std::ranges::min(sizes) > 0 && std::ranges::max(sizes) <= kMaxWindow,
          "the image had size {}", to_string(sizes));
  for (const int axis : {1, 2}) {
    const std::int64_t before = sizes[axis - 1];
    const std::int64_t after = formats::fixed_size(y, axis, "a gradient");
    Value* places = formats::range(builder, y, before);
    Value* diagonal = formats::compare(builder, formats::Relation::kEqual, places,
                                       ops::reshape(builder, places, {1, before, 1, 1}));
    Value* size = formats::cast(builder, ops::integers(builder, {after, 1}), DType::kInt32);
    Value* matrix = resize.apply_inside(op, {formats::cast(builder, diagonal, y->dtype()), size});
    const Integers swap = axis == 1 ? Integers{0, 3, 2, 1} : Integers{0, 1, 3, 2};
    Value* sums = builder.add(ops::MatMul{}, {formats::transpose(builder, y, swap),
                                              ops::reshape(builder, matrix, {after, before})});
    y = formats::transpose(builder, sums, swap);
  }
  return y;
}

Results nearest_gradient(Operator& op) {
  const NodeDefinition node = node_of(op);
  const Builtin resize("RESIZE_NEAREST_NEIGHBOR", schema::CreateNearestOptions,
                       node.integer("align_corners", 0), node.integer("half_pixel_centers", 0));
  return resize_gradient(op, resize, formats::constant_integers(op.input(1), "size"));
}

Results bilinear_gradient(Operator& op) {
  const NodeDefinition node = node_of(op);
  const Builtin resize("RESIZE_BILINEAR", schema::CreateBilinearOptions,
                       node.integer("align_corners", 0), node.integer("half_pixel_centers", 0));
  const Value* x = image_input(op, 1);
  return resize_gradient(
      op, resize, {formats::fixed_size(x, 1, "an image"), formats::fixed_size(x, 2, "an image")});
}

constexpr Rule kRules[] = {
    {"custom:FlexAvgPool", flex_pool<ops::Pool::Function::kAverage>},
    {"custom:FlexAvgPoolGrad", average_pool_gradient},
    {"custom:FlexConv2D", flex_convolution<FilterKind::kGrouped>},
    {"custom:FlexConv2DBackpropFilter", filter_gradient<FilterKind::kGrouped>},
    {"custom:FlexConv2DBackpropInput", input_gradient<FilterKind::kGrouped>},
    {"custom:FlexDepthwiseConv2dNative", flex_convolution<FilterKind::kDepthwise>},
    {"custom:FlexDepthwiseConv2dNativeBackpropFilter", filter_gradient<FilterKind::kDepthwise>},
    {"custom:FlexDepthwiseConv2dNativeBackpropInput", input_gradient<FilterKind::kDepthwise>},
    {"custom:FlexMaxPool", flex_pool<ops::Pool::Function::kMaximum>},
    {"custom:FlexMaxPoolGrad", max_pool_gradient},
    {"custom:FlexResizeBilinearGrad", bilinear_gradient},
    {"custom:FlexResizeNearestNeighborGrad", nearest_gradient},
};

}  // namespace

std::span<const Rule> flex_images_rules() { return kRules; }

}  // namespace sanderling::tflite
