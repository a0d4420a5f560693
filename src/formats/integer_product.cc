#include "formats/integer_product.h"

#include <functional>

#include "base/limits.h"
#include "formats/decompose.h"
#include "formats/refusals.h"
#include "ops/movement.h"

namespace sanderling::formats {
namespace {

using SumProducts = std::function<Value*(Value* x, Value* weights)>;

/// `shape` is in ops::axis_sizes(like).
Value* byte_ones(Builder& builder, Value* like, Dims shape) {
  return builder.add(ops::Expand{}, {ops::scalar(builder, 1, unit_encoding(DType::kUInt8)),
                                     ops::sizes(builder, like, std::move(shape))});
}

Value* less_multiple(Builder& builder, Value* sums, Value* offset, Value* totals) {
  using enum ops::Binary::Function;
  offset = cast(builder, offset, DType::kInt32);
  return ops::binary(builder, kSubtract, sums, ops::binary(builder, kMultiply, totals, offset));
}

/// The sums, with the weights' offset taken off.
Value* sum_products(Builder& builder, const SumProducts& product, Value* x,
                    const IntegerOperand& weights) {
  Value* sums = product(x, weights.x);
  if (weights.offset == nullptr) return sums;
  Value* ones = byte_ones(builder, weights.x, ops::axis_sizes(weights.x));
  return less_multiple(builder, sums, weights.offset, product(x, ones));
}

/// Each channel's total, which a product with ones would give far more slowly.
Value* constant_totals(Builder& builder, const Value* weights, int channel_axis) {
  const ops::AxisSplit split(weights->constant()->shape(), channel_axis);
  const std::vector<std::int32_t>& zero_points = weights->encoding().quantization->zero_points;
  const int flip = weights->dtype() == DType::kInt8 ? 0x80 : 0;
  const std::byte* next = weights->constant()->bytes().data();
  std::vector<std::uint32_t> totals(split.length);  // Unsigned, so that they may wrap around.
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::uint32_t& total : totals) {
      for (std::int64_t i = 0; i < split.inner; ++i) total += std::to_integer<int>(*next++) ^ flip;
    }
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    totals[i] -= (flip + zero_points[i % zero_points.size()]) * split.outer * split.inner;
  }
  const TensorView view(DType::kInt32, {split.length}, std::as_bytes(std::span(totals)));
  return builder.constant(Tensor::copy_of(view));
}

bool is_fixed(const IntegerOperand& weights) {
  return weights.offset == nullptr && weights.x->constant() && weights.x->constant()->size() > 0;
}

}  // namespace

Value* integer_matmul(Builder& builder, const ops::MatMul& matmul, const IntegerOperand& a,
                      const IntegerOperand& b) {
  const SumProducts product = [&](Value* x, Value* weights) {
    return builder.add(matmul, {x, weights}, Encoding{DType::kInt32});
  };
  Value* sums = sum_products(builder, product, a.x, b);
  if (a.offset == nullptr) return sums;
  if (is_fixed(b) && b.x->rank() == 2) {
    return less_multiple(builder, sums, a.offset,
                         constant_totals(builder, b.x, matmul.transpose_b ? 0 : 1));
  }
  const Dim depth = ops::axis_sizes(b.x)[b.x->rank() - (matmul.transpose_b ? 1 : 2)];
  Value* ones = byte_ones(builder, b.x, {1, depth});
  return less_multiple(builder, sums, a.offset, sum_products(builder, product, ones, b));
}

Value* integer_conv(Builder& builder, ops::Conv conv, IntegerOperand x,
                    const IntegerOperand& weights) {
  const SumProducts product = [&](Value* image, Value* taps) {
    return builder.add(conv, {image, taps}, Encoding{DType::kInt32});
  };
  if (x.offset == nullptr) return sum_products(builder, product, x.x, weights);
  x.x = pad_for_window(builder, conv.window, x.x, x.offset);
  Value* sums = sum_products(builder, product, x.x, weights);
  if (is_fixed(weights)) {
    return less_multiple(builder, sums, x.offset,
                         constant_totals(builder, weights.x, conv.weight_axes.output));
  }
  auto& [rows, columns] = conv.window.axes;
  rows.dilation = columns.dilation = 1;
  Value* ones = byte_ones(builder, x.x, {1, rows.size, columns.size, ops::axis_sizes(x.x)[3]});
  return less_multiple(builder, sums, x.offset, sum_products(builder, product, ones, weights));
}

Value* pad_for_window(Builder& builder, ops::Window& window, Value* x, Value* element) {
  using enum ops::Window::Padding;
  require_rank(x, 4, "input");
  Dims pads(8);
  for (int i = 0; i < 2; ++i) {
    ops::WindowAxis& axis = window.axes[i];
    require(std::min({axis.size, axis.stride, axis.dilation}) >= 1 &&
                std::min(axis.pad_before, axis.pad_after) >= 0 &&
                std::max({axis.size, axis.stride, axis.dilation}) <= kMaxWindow,
            "a window's size, stride, dilation or padding is out of range");
    pads[1 + i] = std::exchange(axis.pad_before, 0);
    pads[5 + i] = std::exchange(axis.pad_after, 0);
    if (window.padding == kExplicit) continue;
    const Dim size = ops::axis_sizes(x)[1 + i];
    const Dim last_start = (ceil_divide(size, axis.stride) - 1) * axis.stride;
    const Dim total = maximum(last_start + axis.span() - size, 0);
    pads[1 + i] = window.padding == kSameUpper ? floor_divide(total, 2) : ceil_divide(total, 2);
    pads[5 + i] = total - pads[1 + i];
  }
  window.padding = kExplicit;
  if (pads == Dims(8)) return x;
  return builder.add(ops::Pad{}, {x, ops::sizes(builder, x, std::move(pads)), element});
}

}  // namespace sanderling::formats
