// Reading images at computed points.
#include "formats/indexing.h"
#include "formats/onnx/rules/window.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/sample.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

using ops::Sample;

Results grid_sample(Operator& op) {
  const Sample attributes{
      op.choice<Sample::Mode>("mode", {{"linear", Sample::Mode::kLinear},
                                       {"bilinear", Sample::Mode::kLinear},
                                       {"nearest", Sample::Mode::kNearest},
                                       {"cubic", Sample::Mode::kCubic},
                                       {"bicubic", Sample::Mode::kCubic}}),
      op.choice<Sample::Outside>("padding_mode", {{"zeros", Sample::Outside::kZeros},
                                                  {"border", Sample::Outside::kEdge},
                                                  {"reflection", Sample::Outside::kReflection}}),
      op.flag("align_corners") ? Sample::Units::kCenters : Sample::Units::kEdges};
  formats::require_rank(op.input(1), op.input(0)->rank(), "grid");
  return op.builder().add(attributes, {op.input(0), op.input(1)});
}

/// The coordinates of an axis's elements, as GridSample takes them.
Value* element_coordinates(Builder& builder, Value* length, bool align_corners, DType dtype) {
  Value* places = formats::cast(builder, formats::range(builder, length), dtype);
  Value* whole = formats::cast(builder, length, dtype);
  Value* last = formats::with_number(builder, BinaryFunction::kSubtract, whole, 1);
  Value* twice = ops::binary(builder, BinaryFunction::kAdd, places, places);
  Value* span =
      align_corners ? formats::with_number(builder, BinaryFunction::kMaximum, last, 1) : whole;
  return ops::binary(builder, BinaryFunction::kDivide,
                     ops::binary(builder, BinaryFunction::kSubtract, twice, last), span);
}

Results affine_grid(Operator& op) {
  Builder& builder = op.builder();
  const DType dtype = op.input(0)->dtype();
  const DType wide = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  const std::int64_t count = formats::fixed_size(op.input(1), 0, "a size") - 2;
  require(count == 2 || count == 3, "the size must list 4 or 5 axes");
  formats::require_rank(op.input(0), 3, "matrices");
  const Dim batch = ops::axis_sizes(op.input(0))[0];
  Value* theta =
      ops::reshape(builder, formats::cast(builder, op.input(0), wide), {batch, count, count + 1});
  require(may_be_equal(theta->shape(), op.input(0)->shape()), "the matrices do not fit the size");
  theta = ops::unsqueeze(builder, theta, formats::count_up(1, count + 1));
  Value* grid = formats::part_at(builder, theta, theta->rank() - 1, count);
  for (int i = 0; i < count; ++i) {
    Value* length = formats::part_at(builder, op.input(1), 0, count + 1 - i);
    Value* along = element_coordinates(builder, length, op.flag("align_corners"), wide);
    Value* term = ops::binary(builder, BinaryFunction::kMultiply,
                              formats::part_at(builder, theta, theta->rank() - 1, i),
                              formats::with_trailing_axes(builder, along, i + 1));
    grid = ops::binary(builder, BinaryFunction::kAdd, grid, term);
  }
  return formats::cast(builder, grid, dtype);
}

/// From [images, taps..., spatial axes, outputs...] to the points of ops::Sample.
Value* deformed_points(Builder& builder, const formats::Windows& windows, Value* offsets) {
  const int count = static_cast<int>(windows.axes.size());
  std::vector<Value*> coordinates(count);
  for (int i = 0; i < count; ++i) {
    Value* along = formats::part_at(builder, offsets, count + 1, i);
    Value* places = formats::cast(builder, window_places(builder, windows, i, along, count + 1),
                                  along->dtype());
    along = ops::binary(builder, BinaryFunction::kAdd, along, places);
    coordinates[count - 1 - i] = ops::unsqueeze(builder, along, {-1});
  }
  return builder.add(ops::Concat{2 * count + 1}, std::move(coordinates));
}

/// The size of a convolution's output along each spatial axis.
Dims window_counts(const formats::Windows& windows, const Value* x) {
  Dims counts;
  for (const ops::WindowAxis& axis : windows.axes) {
    const Dim size = formats::fixed_size(x, static_cast<int>(2 + counts.size()), "an input");
    const std::int64_t room = axis.pad_before + axis.pad_after - axis.span();
    counts.push_back(floor_divide(size + room, axis.stride) + 1);
  }
  return counts;
}

/// Samples x under every shifted tap, and multiplies the weights by the samples.
Results deform_conv(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* weights = op.input(1);
  const formats::Windows windows = read_kernel(op, x, weights);
  const std::int64_t groups = op.integer("group", 1);
  const std::int64_t shifts = op.integer("offset_group", 1);
  require(groups >= 1 && shifts >= 1 && windows.padding == ops::Window::Padding::kExplicit,
          "its groups are below 1, or it has auto_pad");
  const Dims counts = window_counts(windows, x);
  const Dim batch = formats::fixed_size(x, 0, "an input");
  Dims shape = x->shape();
  shape[0] = batch * shifts;
  shape[1] = -1;
  Value* images = ops::reshape(builder, x, shape);

  shape.resize(1);
  for (const ops::WindowAxis& axis : windows.axes) shape.emplace_back(axis.size);
  const Dim taps = product(std::span(shape).subspan(1));
  shape.emplace_back(std::ssize(counts));
  shape.insert(shape.end(), counts.begin(), counts.end());
  Value* offsets =
      ops::reshape(builder, formats::cast(builder, op.input(2), DType::kFloat32), shape);
  Value* samples = builder.add(Sample{}, {images, deformed_points(builder, windows, offsets)});
  if (op.has_input(4)) {
    shape = samples->shape();
    shape[1] = 1;
    samples = ops::binary(builder, BinaryFunction::kMultiply, samples,
                          ops::reshape(builder, op.input(4), shape));
  }
  const Dim depth = taps * formats::fixed_size(weights, 1, "weights");
  const Dim channels = formats::fixed_size(weights, 0, "weights");
  Value* y =
      builder.add(ops::MatMul{},
                  {ops::reshape(builder, weights, {groups, floor_divide(channels, groups), depth}),
                   ops::reshape(builder, samples, {batch, groups, depth, product(counts)})});
  shape = {batch, channels};
  shape.insert(shape.end(), counts.begin(), counts.end());
  y = ops::reshape(builder, y, shape);
  if (!op.has_input(3)) return y;
  Value* bias = ops::reshape(builder, op.input(3), {channels});
  return ops::binary(builder, BinaryFunction::kAdd, y,
                     formats::with_trailing_axes(builder, bias, x->rank() - 2));
}

constexpr Rule kRules[] = {
    {"AffineGrid", affine_grid},
    {"DeformConv", deform_conv},
    {"GridSample", grid_sample},
};

}  // namespace

std::span<const Rule> sampling_rules() { return kRules; }

}  // namespace sanderling::onnx
