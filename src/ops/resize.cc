#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::ops {
namespace {

Dims scaled_shape(const InferContext& context) {
  const Type& x = context.input(0);
  const Fact& scales = context.fact(2);
  context.require(scales.type.dtype() == DType::kFloat32 && scales.type.rank() == 1 &&
                      !provably_differ(scales.type.shape[0], x.rank()),
                  "there must be one float32 scale for each axis");
  if (!scales.data) return unknown_dims(x.rank());
  Dims shape;
  for (const double scale : Reader(*scales.data).reals()) {
    context.require(scale > 0 && scale <= kMaxWindow, "a scale is {}", scale);
    const Dim& size = x.shape[shape.size()];
    if (scale == std::floor(scale)) {
      shape.push_back(size * static_cast<std::int64_t>(scale));
    } else if (size.is_constant()) {
      const float scaled = static_cast<float>(size.value()) * static_cast<float>(scale);
      shape.emplace_back(static_cast<std::int64_t>(scaled));
    } else {
      shape.push_back(Dim::unknown());
    }
  }
  return shape;
}

/// Blends the elements that the taps pick, from `axis` inwards.
double interpolate(const Reader& x, std::span<const Resize::Tap> taps, const Integers& strides,
                   std::size_t axis, std::int64_t offset) {
  if (axis == taps.size()) return x.real(offset);
  const Resize::Tap& tap = taps[axis];
  const double first = interpolate(x, taps, strides, axis + 1, offset + tap.first * strides[axis]);
  if (tap.weight == 0) return first;
  const double second =
      interpolate(x, taps, strides, axis + 1, offset + tap.second * strides[axis]);
  return (1.0 - tap.weight) * first + tap.weight * second;
}

}  // namespace

float Resize::source_coordinate(float position, float input, float output, float scale) const {
  using enum Coordinates;
  const auto unscale = [&](float x) { return inverse_scale ? x * (input / output) : x / scale; };
  switch (coordinates) {
    case kAsymmetric: return unscale(position);
    case kHalfPixel: return unscale(position + 0.5F) - 0.5F;
    case kHalfPixelUnlessOne: return output > 1 ? unscale(position + 0.5F) - 0.5F : 0;
    case kHalfPixelUnshifted: return unscale(position + 0.5F);
    case kAlignCorners:
      if (output == 1) return 0;
      return inverse_scale ? position * ((input - 1) / (output - 1))
                           : position * (input - 1) / (output - 1);
  }
  return 0;
}

double Resize::round_coordinate(double coordinate) const {
  // Dividing by a rounded scale can miss a tie. ONNX Runtime counts what is this near as one.
  const double margin = inverse_scale ? 0 : 1e-6;
  switch (rounding) {
    case Rounding::kFloor: return std::floor(coordinate);
    case Rounding::kCeil: return std::ceil(coordinate);
    case Rounding::kHalfDown: return std::ceil(coordinate - 0.5 - margin);
    case Rounding::kHalfUp: return std::floor(coordinate + 0.5 + margin);
  }
  return 0;
}

Resize::Tap Resize::tap(std::int64_t position, std::int64_t input, std::int64_t output,
                        std::optional<float> scale) const {
  if (input == output && scale.value_or(1) == 1) return {position, position, 0};
  const auto input_size = static_cast<float>(input);
  const auto output_size = static_cast<float>(output);
  const float exact = source_coordinate(static_cast<float>(position), input_size, output_size,
                                        scale.value_or(output_size / input_size));
  const double coordinate = std::clamp<double>(exact, 0, static_cast<double>(input - 1));
  if (mode == Mode::kNearest) {
    const auto nearest = static_cast<std::int64_t>(round_coordinate(coordinate));
    return {nearest, nearest, 0};
  }
  const auto first = static_cast<std::int64_t>(coordinate);
  return {first, std::min(first + 1, input - 1),
          static_cast<float>(coordinate - std::floor(coordinate))};
}

void Resize::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Encoding& encoding = context.movable_encoding(0);
  context.support(mode == Mode::kNearest || is_float(x.dtype()) || x.is_quantized(),
                  "linear resizing is not implemented for {}", to_string(x.dtype()));
  Dims shape = context.has_input(1) ? context.list(1) : scaled_shape(context);
  context.require(std::ssize(shape) == x.rank(), "there must be one size for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    context.require(x.shape[axis] != 0 || !provably_differ(shape[axis], 0),
                    "empty axis {} cannot grow", axis);
  }
  context.add_output(
      {mode == Mode::kNearest ? encoding : context.result_encoding(), std::move(shape)});
}

void Resize::reference(EvalContext& context) const {
  const Shape& input = context.input(0).shape();
  const Shape& output = context.output().shape();
  const Integers strides = strides_of(input);
  std::vector<std::optional<float>> scales(input.size());
  if (!context.has_input(1)) std::ranges::copy(context.reader(2).reals(), scales.begin());
  const Reader x = context.reader(0);
  Writer y = context.writer();
  std::vector<Tap> taps(input.size());
  IndexWalk index(output);
  for (std::int64_t i = 0; i < y.size(); ++i, index.next()) {
    std::int64_t nearest = 0;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      taps[axis] = tap(index[axis], input[axis], output[axis], scales[axis]);
      nearest += taps[axis].first * strides[axis];
    }
    if (mode == Mode::kNearest) copy_polling(context, context.input(0), nearest, i, 1);
    if (mode == Mode::kLinear) y.set_real(i, interpolate(x, taps, strides, 0, 0));
    context.poll(std::ssize(taps));
  }
}

}  // namespace sanderling::ops
