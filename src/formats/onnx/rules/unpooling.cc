// Putting the elements of windows back into an image.
#include "formats/indexing.h"
#include "formats/onnx/rules/window.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

Value* zeros_like(Builder& builder, const Value* x, Value* shape) {
  return builder.add(ops::Expand{}, {formats::zero_element(builder, x->encoding()), shape});
}

Results max_unpool(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const formats::Windows windows = read_kernel(op, x);
  require(may_be_equal(op.input(1)->shape(), x->shape()),
          "there must be an index for each element");
  Dims sizes = ops::axis_sizes(x);
  for (std::size_t i = 0; i < windows.axes.size(); ++i) {
    const ops::WindowAxis& axis = windows.axes[i];
    sizes[2 + i] =
        (sizes[2 + i] - 1) * axis.stride + (axis.span() - axis.pad_before - axis.pad_after);
  }
  Value* shape = op.has_input(2) ? op.input(2) : ops::sizes(builder, x, sizes);
  Value* zeros = zeros_like(builder, x, shape);
  Value* y = formats::put(builder, formats::flatten(builder, zeros), {op.input(1)}, x,
                          {.bounds = ops::Bounds::kStrict});
  return builder.add(ops::Reshape{}, {y, ops::sizes(builder, zeros, ops::axis_sizes(zeros))});
}

/// x is [batch, channels * taps, windows]. Each element is added to the place under its tap.
Results col_to_image(Operator& op) {
  Builder& builder = op.builder();
  formats::require_rank(op.input(0), 3, "input");
  const Integers sizes = formats::constant_integers(op.input(1), "image shape");
  const formats::Windows windows =
      read_windows(op, formats::constant_integers(op.input(2), "block shape"));
  const int count = static_cast<int>(sizes.size());
  require(count >= 1 && std::ssize(windows.axes) == count,
          "the image and block shapes differ in length");
  const Dims input = ops::axis_sizes(op.input(0));
  Dims shape(2 * sizes.size());
  for (int i = 0; i < count; ++i) {
    const ops::WindowAxis& axis = windows.axes[i];
    shape[i] = axis.size;
    shape[count + i] =
        floor_divide(Dim(sizes[i]) + (axis.pad_before + axis.pad_after - axis.span()),
                     axis.stride) +
        1;
    require(sizes[i] >= 1 && shape[count + i].value() >= 1,
            "a block does not fit the padded image");
  }
  const Dim channels = floor_divide(input[1], product(std::span(shape).first(count)));
  shape.insert(shape.begin(), {input[0], channels});
  Integers order = formats::count_up(2, 2 * count + 2);
  order.insert(order.end(), {0, 1});
  Value* blocks = formats::transpose(builder, ops::reshape(builder, op.input(0), shape), order);

  // What falls on the padding is skipped.
  std::vector<Value*> places(count);
  for (int i = 0; i < count; ++i) places[i] = window_places(builder, windows, i, blocks, count);
  shape = to_dims(sizes);
  shape.insert(shape.end(), {input[0], channels});
  Value* zeros = zeros_like(builder, blocks, ops::sizes(builder, op.input(0), shape));
  Value* image =
      formats::put(builder, zeros, places, blocks, {ops::Put::Function::kAdd, ops::Bounds::kSkip});
  order = formats::count_up(0, count);
  order.insert(order.begin(), {count, count + 1});
  return formats::transpose(builder, image, order);
}

constexpr Rule kRules[] = {
    {"Col2Im", col_to_image},
    {"MaxUnpool", max_unpool},
};

}  // namespace

std::span<const Rule> unpooling_rules() { return kRules; }

}  // namespace sanderling::onnx
