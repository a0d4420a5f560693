// FakeQuantize rounds x to one of `levels` evenly spaced values between its input limits, and maps
// those to the same number between its output limits.
#include <algorithm>
#include <cmath>

#include "formats/logic.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/graph_importer.h"
#include "formats/openvino/quantization.h"
#include "formats/openvino/rules.h"
#include "graph/elements.h"
#include "ops/quantize.h"

namespace sanderling::openvino {
namespace {

constexpr std::int64_t kByteLevels = 256;
enum Limit { kInputLow, kInputHigh, kOutputLow, kOutputHigh };

bool fits_half_precision(float limit) {
  constexpr int kHalfDigits = 11;
  int exponent = 0;
  const float digits = std::ldexp(std::frexp(limit, &exponent), kHalfDigits);
  return digits == std::floor(digits);
}

/// The scales and zero points of the levels between two limits. Nothing unless zero is among the
/// levels, up to the rounding of the limits themselves.
std::optional<Quantization> grid_between(const std::vector<float>& lows,
                                         const std::vector<float>& highs, std::int64_t levels) {
  // In steps. Limits in half precision move the zero point of 256 levels by up to 1/16.
  constexpr double kSlack = 1e-3;
  constexpr double kHalfPrecisionSlack = 0.07;
  Quantization grid;
  for (std::size_t i = 0; i < lows.size(); ++i) {
    const double scale = (double{highs[i]} - lows[i]) / static_cast<double>(levels - 1);
    const double zero = -lows[i] / scale;
    const double nearest = std::nearbyint(zero);
    const bool is_coarse = fits_half_precision(lows[i]) && fits_half_precision(highs[i]);
    const bool suits = scale > 1e-30 && scale < 1e30 && nearest >= 0 &&
                       nearest < static_cast<double>(levels) &&
                       std::abs(zero - nearest) <= (is_coarse ? kHalfPrecisionSlack : kSlack);
    if (!suits) return std::nullopt;
    grid.scales.push_back(static_cast<float>(scale));
    grid.zero_points.push_back(static_cast<std::int32_t>(nearest));
  }
  return grid;
}

/// Rounds constant weights now, and keeps them in bytes.
Value* quantize_weights(Operator& op, const Tensor& weights, const Parameters& limits,
                        Quantization grid, std::int64_t levels) {
  const auto centers = [&](std::int32_t zero) { return zero <= 128 && levels - zero <= 128; };
  const bool is_signed = std::ranges::all_of(grid.zero_points, centers);
  op.file().budget().charge(weights.size());
  Tensor stored = allocate_tensor(is_signed ? DType::kInt8 : DType::kUInt8, weights.shape());
  const Reader reader(weights);
  Writer writer(stored);
  const Integers strides = ops::broadcast_strides(limits.shape, limits.shape.size());
  ops::IndexWalk index(weights.shape());
  Poller poller(op.scope().stop());
  for (std::int64_t i = 0; i < reader.size(); ++i, index.next()) {
    const std::int64_t place = index.offset(strides);
    const float low = limits.lists[kInputLow][place];
    const float high = limits.lists[kInputHigh][place];
    if (!(low < high)) return nullptr;
    const float steps =
        (static_cast<float>(reader.real(i)) - low) / (high - low) * static_cast<float>(levels - 1);
    const std::int64_t level = round_and_saturate(steps, 0, {0, levels - 1});
    writer.set_integer(i, level - (is_signed ? grid.zero_points[place] : 0));
    poller.poll();
  }
  if (is_signed) std::ranges::fill(grid.zero_points, 0);
  return dequantize_weights(op.builder(), stored, limits.shape, std::move(grid));
}

/// What x is a clamp of, if the limits clamp no less. Otherwise x.
Value* without_looser_clamp(Value* x, const Parameters& limits) {
  const auto* clamp = x->producer ? x->producer->op.as<ops::Unary>() : nullptr;
  const bool is_looser = clamp && clamp->function == UnaryFunction::kClamp &&
                         clamp->alpha <= std::ranges::min(limits.lists[kInputLow]) &&
                         clamp->beta >= std::ranges::max(limits.lists[kInputHigh]);
  return is_looser ? x->producer->input(0) : x;
}

/// Quantize and Dequantize. Scales that vary stand outside the pair, where passes fold them into
/// the neighbouring weights.
Value* quantize_activations(Builder& builder, Value* x, const Parameters& limits, Quantization to,
                            std::int64_t levels) {
  std::optional<Quantization> from =
      grid_between(limits.lists[kInputLow], limits.lists[kInputHigh], levels);
  const auto has_one_zero_point = [](const Quantization& grid) {
    return std::ranges::min(grid.zero_points) == std::ranges::max(grid.zero_points);
  };
  if (!from || !has_one_zero_point(*from) || !has_one_zero_point(to)) return nullptr;
  const auto times = [&](Value* y, const std::vector<float>& factors) {
    return ops::binary(builder, BinaryFunction::kMultiply, y,
                       builder.constant(make_tensor(factors, limits.shape)));
  };
  const bool varies = to.scales.size() > 1;
  if (varies) {
    for (float& scale : from->scales) scale = 1 / scale;
    x = times(without_looser_clamp(x, limits), from->scales);
  }
  const auto encoding = [&](const Quantization& grid) {
    return Encoding::quantized(DType::kUInt8, varies ? 1 : grid.scales[0], grid.zero_points[0]);
  };
  const Encoding rounded = encoding(*from);
  if (levels < kByteLevels) {
    const auto highest = static_cast<float>(levels - 1 - rounded.zero_point()) * rounded.scale();
    x = ops::clamp(builder, x, -INFINITY, highest);
  }
  Value* stored = ops::quantize(builder, x, rounded);
  if (encoding(to) != rounded)
    stored = ops::reinterpret(builder, stored, encoding(to).quantization);
  Value* y = builder.add(ops::Dequantize{}, {stored});
  return varies ? times(y, to.scales) : y;
}

/// Null unless the levels are those of a quantised encoding.
Value* round_in_bytes(Operator& op, std::span<Value* const> operands, std::int64_t levels) {
  Value* x = operands[0];
  if (levels > kByteLevels || x->dtype() != DType::kFloat32) return nullptr;
  const std::optional<Parameters> limits = Parameters::read(op.file(), operands.subspan(1), x);
  if (!limits) return nullptr;
  std::optional<Quantization> grid =
      grid_between(limits->lists[kOutputLow], limits->lists[kOutputHigh], levels);
  if (!grid) return nullptr;
  const Tensor* weights = stored_constant(x);
  if (weights && weights->size() > 0)
    return quantize_weights(op, *weights, *limits, std::move(*grid), levels);
  return quantize_activations(op.builder(), x, *limits, std::move(*grid), levels);
}

Value* round_in_floats(Builder& builder, Value* x, std::span<Value* const> limits,
                       std::int64_t levels) {
  using enum BinaryFunction;
  const auto apply = [&](BinaryFunction function, Value* a, Value* b) {
    return ops::binary(builder, function, a, b);
  };
  Value* last = ops::scalar(builder, static_cast<double>(levels - 1), x->encoding());
  Value* y = apply(kDivide, apply(kSubtract, x, limits[kInputLow]),
                   apply(kSubtract, limits[kInputHigh], limits[kInputLow]));
  y = formats::unary(builder, UnaryFunction::kRound, apply(kMultiply, y, last));
  Value* step = apply(kDivide, apply(kSubtract, limits[kOutputHigh], limits[kOutputLow]), last);
  y = apply(kAdd, apply(kMultiply, y, step), limits[kOutputLow]);
  Value* is_above = formats::compare(builder, formats::Relation::kGreater, x,
                                     apply(kMaximum, limits[kInputLow], limits[kInputHigh]));
  Value* is_below = formats::compare(builder, formats::Relation::kLessOrEqual, x,
                                     apply(kMinimum, limits[kInputLow], limits[kInputHigh]));
  return formats::select(builder, is_below, limits[kOutputLow],
                         formats::select(builder, is_above, limits[kOutputHigh], y));
}

Results fake_quantize(Operator& op) {
  require_numpy_broadcast(op);
  const std::int64_t levels = op.data().integer("levels");
  require(levels >= 2 && op.input_count() == 5, "it needs 5 inputs, and 2 levels or more");
  const std::vector<Value*> operands = op.inputs();
  const auto holds_floats = [](const Value* x) { return is_float(x->dtype()); };
  support(std::ranges::all_of(operands, holds_floats), "inputs that are not floats");
  if (Value* y = round_in_bytes(op, operands, levels)) return y;
  return round_in_floats(op.builder(), operands[0], std::span(operands).subspan(1), levels);
}

constexpr Rule kRules[] = {{"FakeQuantize", fake_quantize}};

}  // namespace

std::span<const Rule> fake_quantize_rules() { return kRules; }

}  // namespace sanderling::openvino
