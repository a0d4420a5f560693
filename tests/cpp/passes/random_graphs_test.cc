// Random graphs must give the same results before and after the passes. Rounding would hide a fault
// behind a tolerance, so quantised graphs use powers of two, for which folding is exact.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <span>

#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

using namespace ops;

enum class Style { kFloat, kQuantizeDequantize, kQuantized };

class RandomGraph : public Sketch {
 public:
  RandomGraph(Style style, std::uint64_t seed) : Sketch(seed), style_(style) {
    const auto size = [&] { return random.between(1, 4) * (random.chance(0.2F) ? -1 : 1); };
    const Shape shape = {random.pick({1, 1, 2, -2}), random.pick({2, 4}), size(), size()};
    Value* x = input(shape, style == Style::kQuantized ? encoding() : Encoding{});
    if (style != Style::kQuantized && random.chance(0.3F)) {
      using Limits = std::numeric_limits<float>;
      inputs[0].mutable_values<float>()[0] = random.pick({Limits::quiet_NaN(), Limits::infinity()});
    }
    values_.push_back(rounded(x));
  }

  /// Adds operators, and returns the outputs.
  std::vector<Value*> grow(int count) {
    constexpr std::array kKinds = {
        &RandomGraph::convolve,   &RandomGraph::convolve,     &RandomGraph::multiply_matrices,
        &RandomGraph::activate,   &RandomGraph::written_gate, &RandomGraph::with_constant,
        &RandomGraph::with_value, &RandomGraph::permute_axes, &RandomGraph::regroup_axes,
        &RandomGraph::join,       &RandomGraph::pad,          &RandomGraph::cut,
        &RandomGraph::reduce,     &RandomGraph::pool,         &RandomGraph::resize};
    for (int i = 0; i < count; ++i) {
      Value* x = random.chance(0.8F) ? values_.back() : any_value();
      Value* y = (this->*kKinds[random.between(0, kKinds.size() - 1)])(x);
      if (y && y->rank() > 0) values_.push_back(rounded(y));
    }
    if (random.chance()) return {values_.back()};
    return {values_.back(), any_value()};
  }

 private:
  Value* any_value() { return values_[random.between(0, std::ssize(values_) - 1)]; }
  int any_axis(const Value* x) { return static_cast<int>(random.between(0, x->rank() - 1)); }

  Encoding encoding() {
    const float scale = random.pick({0x1p-5F, 0x1p-6F});
    const int zero_point = random.pick({0, 0, -128, 9});
    return random.chance(0.7F) ? int8(scale, zero_point) : uint8(scale, zero_point + 128);
  }
  std::optional<Encoding> result() {
    return style_ == Style::kQuantized ? std::optional(encoding()) : std::nullopt;
  }
  Value* rounded(Value* x) {
    return style_ == Style::kQuantizeDequantize ? dequantize(quantize(x, encoding())) : x;
  }
  Value* widened(Value* x) { return style_ == Style::kQuantized ? x : dequantize(x); }

  Value* operand(const Shape& shape) {
    if (style_ != Style::kFloat) return widened(constant(shape, encoding()));
    if (random.chance(0.7F)) return constant(shape);
    return add(Cast{DType::kFloat32}, {constant(shape, {DType::kFloat16})});
  }
  Value* weights(const Shape& shape, int channel_axis) {
    if (style_ == Style::kFloat && random.chance(0.8F)) return operand(shape);
    return widened(per_channel_weights(shape, channel_axis));
  }
  Value* bias(std::int64_t channels) {
    if (random.chance(0.3F)) return nullptr;
    if (style_ == Style::kQuantized) return constant({channels}, {DType::kInt32});
    return dequantize(constant({channels}, Encoding::quantized(DType::kInt32, 0x1p-10F, 0)));
  }

  /// Applies an operator that needs channels last, as either kind of importer would.
  template <typename Apply>
  Value* on_image(Value* x, const Apply& apply) {
    if (x->rank() != 4) return nullptr;
    if (random.chance(0.3F)) return apply(x);
    Value* y = apply(change_layout(builder, x, kToChannelsLast));
    return y ? change_layout(builder, y, kToChannelsFirst) : nullptr;
  }

  Value* convolve(Value* x) {
    return on_image(x, [&](Value* image) -> Value* {
      const Dim depth = image->shape()[3];
      if (!depth.is_constant()) return nullptr;
      const std::int64_t channels = random.pick<std::int64_t>({depth.value(), depth.value(), 4});
      Value* filter = weights({channels, random.pick({1, 3}), 2, depth.value()}, 0);
      Value* shift = bias(channels);
      Value* y = conv(image, filter, shift, result());
      return random.chance(0.2F) ? clamp(y, 0, 1.5F) : y;
    });
  }

  Value* multiply_matrices(Value* x) {
    if (x->rank() > 2 && random.chance(0.4F)) {
      const Dims sizes = axis_sizes(x);
      const Dims rows = {sizes[0], product(std::span(sizes).subspan(1))};
      x = add(Reshape{}, {x, ops::sizes(builder, x, rows)});
    }
    const Dim depth = x->shape().back();
    if (x->rank() < 2 || !depth.is_constant()) return nullptr;
    const std::int64_t columns = std::min<std::int64_t>(depth.value(), 4);
    const MatMul op{.transpose_b = random.chance()};
    Value* b = op.transpose_b ? weights({columns, depth.value()}, 0)
                              : weights({depth.value(), columns}, 1);
    Value* shift = bias(columns);
    return add(op, {x, b, shift}, result());
  }

  Value* activate(Value* x) {
    const std::optional<Encoding> encoding = result();
    if (random.chance(0.2F)) return add(Softmax{any_axis(x)}, {x}, encoding);
    if (encoding && random.chance(0.3F)) return quantize(x, *encoding);
    const auto function = random.pick({kClamp, kClamp, kSigmoid, kTanh, kLeakyRelu});
    return add(Unary{function, random.pick({0.0F, -0.5F}), 6}, {x}, encoding);
  }

  Value* written_gate(Value* x) {
    if (style_ != Style::kFloat) return nullptr;
    Value* other = random.chance(0.7F) ? x : unary(kNegate, x);
    if (random.chance()) return binary(kMultiply, x, unary(kSigmoid, other));
    Value* ramp = clamp(binary(kAdd, other, number(random.pick({3, 3, 2}))), 0, 6);
    return binary(kDivide, random.chance() ? ramp : binary(kMultiply, ramp, x), number(6));
  }

  Value* combine(Value* a, Value* b) {
    if (random.chance()) std::swap(a, b);
    const auto function = random.pick({kAdd, kAdd, kMultiply, kSubtract, kMaximum});
    return add(Binary{function}, {a, b}, result());
  }

  Value* with_constant(Value* x) {
    Shape shape = to_shape(x->shape());
    for (std::int64_t& size : shape) size = size > 0 && random.chance(0.4F) ? size : 1;
    shape.erase(shape.begin(), shape.begin() + random.between(0, x->rank()));
    return combine(x, operand(shape));
  }

  Value* with_value(Value* x) {
    const auto broadcasts = [](const Dim& a, const Dim& b) { return a == b || a == 1 || b == 1; };
    Value* other = any_value();
    const auto [a, b] = std::mismatch(x->shape().rbegin(), x->shape().rend(),
                                      other->shape().rbegin(), other->shape().rend(), broadcasts);
    return a == x->shape().rend() || b == other->shape().rend() ? combine(x, other) : nullptr;
  }

  Value* permute_axes(Value* x) {
    Permutation permutation(x->rank());
    std::iota(permutation.begin(), permutation.end(), 0);
    for (int& axis : permutation) {
      if (random.chance()) std::swap(axis, permutation[any_axis(x)]);
    }
    return transpose(x, permutation);
  }

  /// Splits an axis, or joins it to the next.
  Value* regroup_axes(Value* x) {
    Dims sizes = axis_sizes(x);
    const auto size = sizes.begin() + any_axis(x);
    if (x->rank() >= 4 && size + 1 != sizes.end() && random.chance(0.7F)) {
      size[1] = size[0] * size[1];
      sizes.erase(size);
    } else if (x->rank() <= 4) {
      const int factor = *size == 4 ? 2 : 1;
      *size = floor_divide(*size, factor);
      sizes.insert(size + random.between(0, 1), factor);
    }
    return add(Reshape{}, {x, ops::sizes(builder, x, sizes)});
  }

  Value* join(Value* x) {
    Value* other = any_value();
    if (other->shape() != x->shape()) other = x;
    if (style_ == Style::kQuantized) other = quantize(other, x->encoding());
    return add(Concat{any_axis(x)}, {x, other});
  }

  Value* pad(Value* x) {
    Integers pads(2 * x->shape().size());
    for (std::int64_t& pad : pads) pad = random.chance(0.2F) ? 1 : 0;
    const auto mode = random.pick({Pad::Mode::kConstant, Pad::Mode::kConstant, Pad::Mode::kEdge});
    const double element = random.pick({0.0, 0.5});
    Value* padding = random.chance() ? scalar(builder, element, x->encoding()) : nullptr;
    return add(Pad{mode}, {x, list(pads), padding});
  }

  Value* cut(Value* x) {
    const int axis = any_axis(x);
    if (random.chance(0.3F)) return add(Gather{axis}, {x, list({-1, 0})});
    const auto [start, end, step] = random.pick<std::array<std::int64_t, 3>>(
        {{0, 99, 1}, {0, 99, 2}, {-2, 99, 1}, {-1, -99, -1}});
    const int written_axis = random.chance() ? axis : axis - x->rank();
    return add(Slice{}, {x, list({start}), list({end}), list({written_axis}), list({step})});
  }

  Value* reduce(Value* x) {
    const Reduce op{random.pick({Reduce::Function::kMean, Reduce::Function::kMaximum}),
                    random.chance(0.7F)};
    Value* axes = list({any_axis(x), any_axis(x) - x->rank()});
    return add(op, {x, axes}, result());
  }

  Value* pool(Value* x) {
    Pool op{random.pick({Pool::Function::kMaximum, Pool::Function::kAverage})};
    op.window = {{{{.size = 2}, {.size = 2}}}, Window::Padding::kSameUpper};
    return on_image(x, [&](Value* image) { return add(op, {image}, result()); });
  }

  Value* resize(Value* x) {
    const Resize op{random.pick({Resize::Mode::kNearest, Resize::Mode::kLinear}),
                    Resize::Coordinates::kHalfPixel};
    std::vector<float> scales(x->rank(), 1);
    scales[any_axis(x)] = random.pick({2.0F, 1.5F});
    return add(op, {x, nullptr, builder.constant(make_tensor(scales, {x->rank()}))}, result());
  }

  Style style_;
  std::vector<Value*> values_;
};

/// RapidCheck shrinks the count, which gives a shorter front of the same graph.
void check_random_graphs(Style style) {
  constexpr int kGraphsPerCase = 10;
  const auto seed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
  const int count = *rc::gen::resize(100, rc::gen::inRange(1, 16));
  for (std::uint64_t i = 0; i < kGraphsPerCase; ++i) {
    RandomGraph sketch(style, seed + i);
    sketch.optimize(sketch.grow(count));
    const testing::AssertionResult result = sketch.is_equivalent();
    if (!result) RC_FAIL(result.message());
  }
}

RC_GTEST_PROP(RandomGraphs, Float, ()) { check_random_graphs(Style::kFloat); }

RC_GTEST_PROP(RandomGraphs, QuantizeDequantize, ()) {
  check_random_graphs(Style::kQuantizeDequantize);
}

RC_GTEST_PROP(RandomGraphs, Quantized, ()) { check_random_graphs(Style::kQuantized); }

}  // namespace
}  // namespace sanderling::test
