#include "backends/cpu/filter.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/encodings.h"
#include "base/error.h"
#include "base/half.h"
#include "graph/elements.h"
#include "kernels/copy.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/product.h"

namespace sanderling::cpu {
namespace {

bool has_constant_weights(const Node& node) {
  const Tensor* weights = node.input(1)->constant();
  // Integer kernels read whole bytes.
  if (node.input(0)->type().is_quantized() && !is_8_bit(node.input(1)->dtype())) return false;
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

std::optional<Filter> Filter::of_rows(const Node& node) {
  if (!has_constant_weights(node)) return std::nullopt;
  const Shape& shape = node.input(1)->constant()->shape();
  return Filter(node, {shape[0], 1, 1, shape[1]}, {shape[1], 0, 0, 1});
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
  channel.bias = float_bias(index);
}

float Filter::float_bias(std::int64_t channel) const {
  return node_->input(2) ? static_cast<float>(reader_of(*node_->input(2)).real(channel)) : 0;
}

void Filter::read_panel(Range columns, std::int64_t width, float* panel,
                        const Target& target) const {
  if (columns.count < width) std::fill_n(panel, (depth() + 1) * width, 0);
  for (std::int64_t lane = 0; lane < columns.count; ++lane)
    panel[lane] = float_bias(columns.first + lane);
  if (is_float32(node_->input(1)->encoding()))
    return transpose_floats(columns, width, panel + width, target);
  FloatChannel channel;
  for (std::int64_t lane = 0; lane < columns.count; ++lane) {
    target.stop.check();
    read(columns.first + lane, channel);
    for (std::int64_t i = 0; i < depth(); ++i) panel[(i + 1) * width + lane] = channel.weights[i];
  }
}

/// Copies along the taps or the inputs, whichever are adjacent in the file.
void Filter::transpose_floats(Range columns, std::int64_t width, float* rows,
                              const Target& target) const {
  struct Axis {
    std::int64_t size;
    std::int64_t from;
    std::int64_t to;
  };
  // In every order of axes that a Conv may have, the taps' rows lie one after another.
  ensure(height() == 1 || strides_.height == this->width() * strides_.width,
         "a filter's taps are evenly spaced");
  Axis outer = {height() * this->width(), strides_.width, inputs() * width};
  Axis inner = {inputs(), strides_.input, width};
  if (outer.size > 1 && outer.from == 1) std::swap(outer, inner);
  const kernels::GatherKernel gather = kernels::copy_kernels(target.set).gather(sizeof(float));
  const std::byte* data = node_->input(1)->constant()->bytes().data();
  Poller poller(target.stop);
  for (std::int64_t i = 0; i < outer.size; ++i) {
    gather({data + (columns.first * strides_.output + i * outer.from) * sizeof(float),
            inner.from,
            strides_.output,
            reinterpret_cast<std::byte*>(rows + i * outer.to),
            inner.to,
            {inner.size, columns.count}});
    poller.poll(inner.size * columns.count);
  }
}

std::optional<kernels::NarrowFormat> Filter::narrow_format() const {
  const Value& weights = *node_->input(1);
  if (!weights.type().is_quantized() || element_size(weights.dtype()) != 1) return std::nullopt;
  const Quantization& quantization = *weights.encoding().quantization;
  const IntegerRange range = integer_range(weights.dtype());
  kernels::NarrowFormat format = {depth(), depth(), range.highest - range.lowest < 16};
  if (weights.encoding().is_per_tensor()) return format;
  const auto* conv = node_->op.as<ops::Conv>();
  const int channel_axis =
      conv ? conv->weight_axes.output
           : weights.rank() - (node_->op.as<ops::MatMul>()->transpose_b ? 2 : 1);
  if (quantization.block_size == 0) {
    return quantization.axis == channel_axis ? std::optional(format) : std::nullopt;
  }
  if (conv || quantization.axis == channel_axis || quantization.axis < weights.rank() - 2)
    return std::nullopt;
  format.block = std::min(quantization.block_size, depth());
  return format;
}

void Filter::read(std::int64_t index, const kernels::NarrowFormat& format,
                  NarrowChannel& channel) const {
  const Value& weights = *node_->input(1);
  const Quantization& quantization = *weights.encoding().quantization;
  const std::byte* data = weights.constant()->bytes().data();
  const IntegerRange range = integer_range(weights.dtype());
  // Only a byte's low bits count. Flipping the highest of them moves a signed type up.
  const auto mask = static_cast<int>(range.highest - range.lowest);
  const auto flip = static_cast<int>(-range.lowest);
  gather(index, channel.weights,
         [=](std::int64_t i) { return (std::to_integer<int>(data[i]) & mask) ^ flip; });
  const ParameterIndex parameter(weights.constant()->shape(), &quantization);
  channel.scales.clear();
  channel.zero_points.clear();
  for (std::int64_t step = 0; step < depth(); step += format.block) {
    const std::int64_t place = parameter(index * strides_.output + step * strides_.input);
    channel.scales.push_back(quantization.scales[place]);
    channel.zero_points.push_back(
        static_cast<std::uint8_t>(quantization.zero_points[place] + flip));
  }
  channel.bias = float_bias(index);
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
  const Encoding result = node_->result.value_or(input_encoding());
  if (ops::gives_sums(result)) return true;  // They may wrap around.
  channel.scale = ops::requantization_scale(input_encoding(), encoding, result, index);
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
