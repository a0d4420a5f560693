#include "backends/cpu/filter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/half.h"
#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/product.h"

namespace sanderling::cpu {
namespace {

bool has_constant_weights(const Node& node) {
  const Tensor* weights = node.input(1)->constant();
  return weights && weights->size() > 0 && (!node.input(2) || node.input(2)->constant());
}

Reader reader_of(const Value& constant) {
  return Reader(*constant.constant(), constant.encoding().quantization.get());
}

}  // namespace

std::optional<Filter> Filter::of_conv(const Node& node) {
  if (!has_constant_weights(node)) return std::nullopt;
  const ops::WeightAxes axes = node.op.as<ops::Conv>()->weight_axes;
  const auto by_axis = [&](const Integers& list) {
    return PerAxis{list[axes.output], list[axes.height], list[axes.width], list[axes.input]};
  };
  const Shape& shape = node.input(1)->constant()->shape();
  return Filter(node, by_axis(shape), by_axis(strides_of(shape)));
}

std::optional<Filter> Filter::of_matmul(const Node& node) {
  if (!has_constant_weights(node)) return std::nullopt;
  const Shape& shape = node.input(1)->constant()->shape();
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t columns = shape.back();
  if (element_count(shape) != rows * columns) return std::nullopt;
  if (node.op.as<ops::MatMul>()->transpose_b) {
    return Filter(node, {rows, 1, 1, columns}, {columns, 0, 0, 1});
  }
  return Filter(node, {columns, 1, 1, rows}, {1, 0, 0, columns});
}

bool Filter::has_byte_weights() const {
  const Encoding& encoding = node_->input(1)->encoding();
  const std::int32_t middle = encoding.dtype == DType::kInt8 ? 0 : 128;
  return std::ranges::all_of(encoding.quantization->zero_points,
                             [&](std::int32_t zero_point) { return zero_point == middle; });
}

template <typename Weight, typename Convert>
void Filter::gather(std::int64_t channel, std::vector<Weight>& weights,
                    const Convert& convert) const {
  weights.resize(depth());
  Weight* next = weights.data();
  const std::int64_t step = strides_.input;
  for (std::int64_t row = 0; row < height(); ++row) {
    for (std::int64_t column = 0; column < width(); ++column, next += inputs()) {
      const std::int64_t tap =
          channel * strides_.output + row * strides_.height + column * strides_.width;
      for (std::int64_t i = 0, count = inputs(); i < count; ++i) {
        next[i] = static_cast<Weight>(convert(tap + i * step));
      }
    }
  }
}

void Filter::read(std::int64_t index, FloatChannel& channel) const {
  const Value& weights = *node_->input(1);
  const std::byte* data = weights.constant()->bytes().data();
  if (weights.dtype() == DType::kFloat32) {
    gather(index, channel.weights, [=](std::int64_t i) { return load_unaligned<float>(data, i); });
  } else if (weights.dtype() == DType::kFloat16) {
    gather(index, channel.weights,
           [=](std::int64_t i) { return from_float16(load_unaligned<std::uint16_t>(data, i)); });
  } else {
    const Reader reader = reader_of(weights);
    gather(index, channel.weights, [&](std::int64_t i) { return reader.real(i); });
  }
  channel.bias = node_->input(2) ? static_cast<float>(reader_of(*node_->input(2)).real(index)) : 0;
}

bool Filter::read(std::int64_t index, IntegerChannel& channel) const {
  const Encoding& encoding = node_->input(1)->encoding();
  const std::byte* data = node_->input(1)->constant()->bytes().data();
  const int flip = encoding.dtype == DType::kInt8 ? 0x80 : 0;
  const int offset =
      flip + encoding.quantization->zero_points[encoding.is_per_tensor() ? 0 : index];
  gather(index, channel.weights,
         [=](std::int64_t i) { return (std::to_integer<int>(data[i]) ^ flip) - offset; });
  channel.bias = 0;
  if (const Value* bias = node_->input(2)) {
    channel.bias = load_unaligned<std::int32_t>(bias->constant()->bytes().data(), index);
  }
  channel.scale = ops::requantization_scale(input_encoding(), encoding,
                                            node_->result.value_or(input_encoding()), index);
  return keep_within_int32(channel);
}

bool Filter::keep_within_int32(IntegerChannel& channel) const {
  constexpr double kLargestSum = std::numeric_limits<std::int32_t>::max();
  std::int64_t reach = 0;
  for (const std::int16_t weight : channel.weights) reach += std::abs(weight);
  reach *= 255;
  const double largest = std::abs(static_cast<double>(channel.bias)) + static_cast<double>(reach);
  if (largest <= kLargestSum && largest * channel.scale <= kLargestSum / 2) return true;

  // Quantisers give a dead channel a tiny scale and a bias near the limit. Its result is constant.
  const auto steps = [&](std::int64_t sum) {
    return round_and_saturate(static_cast<float>(sum) * channel.scale, 0, {-255, 255});
  };
  const std::int64_t result = steps(channel.bias - reach);
  if (!std::isfinite(channel.scale) || result != steps(channel.bias + reach)) return false;
  std::ranges::fill(channel.weights, 0);
  channel.bias = static_cast<std::int32_t>(result);
  channel.scale = 1;
  return true;
}

std::int32_t bias_for_stored_inputs(const IntegerChannel& channel, std::int32_t zero_point) {
  std::int64_t sum = 0;
  for (const std::int16_t weight : channel.weights) sum += weight;
  return static_cast<std::int32_t>(channel.bias - sum * zero_point);
}

}  // namespace sanderling::cpu
