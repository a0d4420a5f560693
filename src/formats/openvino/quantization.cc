#include "formats/openvino/quantization.h"

#include <algorithm>
#include <cmath>

#include "formats/decompose.h"
#include "formats/openvino/constants.h"
#include "graph/elements.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/resize.h"
#include "ops/shape.h"

namespace sanderling::openvino {
namespace {

/// The shape under which the parameters lie along one axis, or in blocks along one. It sets that
/// axis. Nothing if there is no such shape.
std::optional<Shape> lay_out(const Shape& stored, const Shape& shape, Quantization& parameters) {
  const bool has_negative = std::ranges::min(parameters.scales) < 0;
  const auto in_blocks = [&](int axis, std::int64_t size, Shape matrix) {
    parameters.axis = axis;
    parameters.block_size = size;
    return matrix;
  };
  if (parameters.scales.size() == 1) return has_negative ? std::nullopt : std::optional(stored);
  if (stored.size() == 3 && stored[1] > 1 && shape == Shape{stored[0], stored[1], 1})
    return in_blocks(1, stored[2], {stored[0], stored[1] * stored[2]});
  if (stored.size() == 3 && stored[0] > 1 && shape == Shape{stored[0], 1, stored[2]})
    return in_blocks(0, stored[1], {stored[0] * stored[1], stored[2]});
  // Only blocks may have negative scales.
  if (has_negative && stored.size() == 2 && shape[1] == 1) return in_blocks(1, stored[1], stored);
  if (has_negative) return std::nullopt;

  const auto varies = [](std::int64_t size) { return size > 1; };
  const auto first = std::ranges::find_if(shape, varies) - shape.begin();
  const auto end = std::find_if(shape.rbegin(), shape.rend(), varies).base() - shape.begin();
  if (!std::equal(shape.begin() + first, shape.begin() + end, stored.begin() + first))
    return std::nullopt;
  Shape merged = stored;
  merged.erase(merged.begin() + first + 1, merged.begin() + end);
  merged[first] = std::ssize(parameters.scales);
  parameters.axis = static_cast<int>(first);
  return merged;
}

template <typename Attributes>
const Attributes* producer_of(const Value* x) {
  return x->producer ? x->producer->op.as<Attributes>() : nullptr;
}

/// The operands whose elements x only picks from. Empty if it computes.
std::span<Value* const> picked_from(const Value* x) {
  if (producer_of<ops::Concat>(x)) return x->producer->inputs;
  const auto* pool = producer_of<ops::Pool>(x);
  const auto* resize = producer_of<ops::Resize>(x);
  const bool picks = producer_of<ops::Transpose>(x) || producer_of<ops::Reshape>(x) ||
                     producer_of<ops::Slice>(x) ||
                     (pool && pool->function == ops::Pool::Function::kMaximum) ||
                     (resize && resize->mode == ops::Resize::Mode::kNearest);
  return picks ? std::span(x->producer->inputs).first(1) : std::span<Value* const>();
}

/// The quantised tensors that all of x is picked from. Empty if a part of it is not.
std::vector<const Value*> quantized_sources(const Value* x) {
  constexpr int kMostVisited = 256;
  std::vector<const Value*> sources;
  std::vector pending = {x};
  for (int visited = 0; !pending.empty(); ++visited) {
    const Value* next = pending.back();
    pending.pop_back();
    if (producer_of<ops::Dequantize>(next)) {
      sources.push_back(next->producer->input(0));
      continue;
    }
    const std::span<Value* const> parts = picked_from(next);
    if (parts.empty() || visited + parts.size() > kMostVisited) return {};
    pending.insert(pending.end(), parts.begin(), parts.end());
  }
  return sources;
}

Encoding covering_encoding(std::span<const Value* const> sources) {
  constexpr float kSteps = 255;
  const auto is_like_first = [&](const Value* x) {
    return x->encoding() == sources[0]->encoding();
  };
  if (std::ranges::all_of(sources, is_like_first)) return sources[0]->encoding();
  float lowest = 0;
  float highest = 0;
  for (const Value* x : sources) {
    const auto zero_point = static_cast<float>(x->encoding().zero_point());
    lowest = std::min(lowest, -zero_point * x->encoding().scale());
    highest = std::max(highest, (kSteps - zero_point) * x->encoding().scale());
  }
  const float scale = (highest - lowest) / kSteps;
  return Encoding::quantized(DType::kUInt8, scale, static_cast<int>(std::lround(-lowest / scale)));
}

}  // namespace

std::optional<Parameters> Parameters::read(ModelFile& file, std::span<Value* const> values,
                                           const Value* x) {
  Parameters parameters{.shape = Shape(x->rank(), 1)};
  for (Value* value : values) {
    const Tensor* data = stored_constant(value);
    if (!data || data->size() == 0 || value->rank() > x->rank()) return std::nullopt;
    for (int i = 0; i < value->rank(); ++i) {
      const int axis = x->rank() - value->rank() + i;
      if (data->shape()[i] == 1) continue;
      if (x->shape()[axis] != data->shape()[i]) return std::nullopt;
      parameters.shape[axis] = data->shape()[i];
    }
  }
  const std::int64_t count = element_count(parameters.shape);
  file.budget().charge(count * values.size());
  for (Value* value : values) {
    const Tensor& data = *stored_constant(value);
    const Reader reader(data);
    const Integers strides = ops::broadcast_strides(data.shape(), x->rank());
    ops::IndexWalk index(parameters.shape);
    for (float& number : parameters.lists.emplace_back(count)) {
      number = static_cast<float>(reader.real(index.offset(strides)));
      index.next();
    }
  }
  return parameters;
}

Value* dequantize_weights(Builder& builder, const Tensor& stored, const Shape& shape,
                          Quantization parameters) {
  if (!std::ranges::all_of(parameters.scales, [](float scale) { return std::isfinite(scale); }))
    return nullptr;
  const std::optional<Shape> laid_out = lay_out(stored.shape(), shape, parameters);
  if (!laid_out) return nullptr;
  Value* weights = builder.constant(reshaped(stored, *laid_out),
                                    std::make_shared<const Quantization>(std::move(parameters)));
  weights = builder.add(ops::Dequantize{}, {weights});
  return *laid_out == stored.shape() ? weights
                                     : ops::reshape(builder, weights, to_dims(stored.shape()));
}

Value* match_compressed_weights(Operator& op, Value* a, Value* b) {
  if (a->dtype() != DType::kFloat32 || b->dtype() != DType::kFloat32) return nullptr;
  std::vector operands = {b};
  const auto* binary = producer_of<ops::Binary>(a);
  if (binary && binary->function == ops::Binary::Function::kSubtract) {
    operands.push_back(a->producer->input(1));
    a = a->producer->input(0);
  }
  const Tensor* stored = stored_constant(a);
  if (!stored || stored->size() == 0 || !is_integer(stored->dtype()) ||
      element_size(stored->dtype()) > 1)
    return nullptr;
  const std::optional<Parameters> parameters = Parameters::read(op.file(), operands, a);
  if (!parameters) return nullptr;

  Quantization quantization{.scales = parameters->lists[0]};
  quantization.zero_points.resize(quantization.scales.size());
  const IntegerRange range = integer_range(stored->dtype());
  for (std::size_t i = 0; operands.size() > 1 && i < quantization.scales.size(); ++i) {
    const float zero_point = parameters->lists[1][i];
    if (zero_point != std::floor(zero_point) || zero_point < static_cast<float>(range.lowest) ||
        zero_point > static_cast<float>(range.highest))
      return nullptr;
    quantization.zero_points[i] = static_cast<std::int32_t>(zero_point);
  }
  return dequantize_weights(op.builder(), *stored, parameters->shape, std::move(quantization));
}

Value* product_input(Builder& builder, Value* x, Value* weights) {
  const std::vector<const Value*> stored = quantized_sources(weights);
  if (stored.size() != 1 || !stored[0]->constant() || !is_8_bit(stored[0]->dtype())) return x;
  const std::vector<const Value*> sources = quantized_sources(x);
  const auto suits = [](const Value* source) {
    return source->dtype() == DType::kUInt8 && source->encoding().is_per_tensor();
  };
  if (sources.empty() || producer_of<ops::Dequantize>(x) || !std::ranges::all_of(sources, suits))
    return x;
  return builder.add_glue(ops::Dequantize{},
                          {builder.add_glue(ops::Quantize{}, {x}, covering_encoding(sources))});
}

}  // namespace sanderling::openvino
