// Fourier transforms, and the windows and filter banks that go with them.
#include <cmath>
#include <numbers>

#include "formats/deferral.h"
#include "formats/indexing.h"
#include "formats/onnx/rules.h"
#include "formats/rearrange.h"
#include "graph/elements.h"
#include "ops/fourier.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

Value* sole_integer(Operator& op, int index, std::string_view role) {
  return formats::integer_list(op.builder(), op.input(index), 1, role);
}

DType output_type(Operator& op) {
  constexpr std::int64_t kFloatType = 1;
  const DType dtype = to_dtype(op.integer("output_datatype", kFloatType));
  require(is_float(dtype) || is_integer(dtype), "the output's type is {}", to_string(dtype));
  return dtype;
}

Results dft(Operator& op) {
  Value* x = op.input(0);
  const std::int64_t given_axis = op.opset() < 20   ? op.integer("axis", 1)
                                  : op.has_input(2) ? formats::constant_integer(op.input(2), "axis")
                                                    : -2;
  const ops::Fourier fourier = {ops::resolve_axis(given_axis, x->rank()), op.flag("inverse"),
                                op.flag("onesided")};
  if (op.has_input(1)) return op.builder().add(fourier, {x, sole_integer(op, 1, "length")});
  const Dim size = ops::axis_sizes(x)[fourier.axis];
  const Dim length = fourier.inverse && fourier.one_sided ? (size - 1) * 2 : size;
  return op.builder().add(fourier, {x, ops::sizes(op.builder(), x, {length})});
}

Value* frame_length(Operator& op, Value* signal) {
  if (op.has_input(3)) return sole_integer(op, 3, "frame length");
  if (!op.has_input(2)) return ops::sizes(op.builder(), signal, {ops::axis_sizes(signal)[1]});
  return ops::sizes(op.builder(), op.input(2), {product(ops::axis_sizes(op.input(2)))});
}

Results stft(Operator& op) {
  Builder& builder = op.builder();
  Value* signal = op.input(0);
  // PyTorch's exporter leaves out the last axis of a real signal.
  if (signal->rank() == 2) signal = formats::with_trailing_axes(builder, signal, 1);
  formats::require_rank(signal, 3, "signal");
  Value* length = frame_length(op, signal);
  Value* limit = ops::binary(builder, BinaryFunction::kSubtract,
                             ops::sizes(builder, signal, {ops::axis_sizes(signal)[1] + 1}), length);
  Value* starts = formats::range(builder, ops::integers(builder, {0}), limit,
                                 sole_integer(op, 1, "frame step"));
  Value* places =
      ops::binary(builder, BinaryFunction::kAdd, formats::with_trailing_axes(builder, starts, 1),
                  formats::range(builder, length));
  Value* frames = builder.add(ops::Gather{1, ops::Bounds::kStrict}, {signal, places});
  if (op.has_input(2)) {
    formats::require_rank(op.input(2), 1, "window");
    frames = ops::binary(builder, BinaryFunction::kMultiply, frames,
                         formats::with_trailing_axes(builder, op.input(2), 1));
  }
  return builder.add(ops::Fourier{.axis = 2, .one_sided = op.flag("onesided", true)},
                     {frames, length});
}

/// The sum of weights[k] * cos(k * angle), as the angle makes one turn across the window.
Value* cosine_window(Operator& op, std::initializer_list<double> weights) {
  using enum BinaryFunction;
  Builder& builder = op.builder();
  Value* size = sole_integer(op, 0, "size");
  Value* period = formats::with_number(builder, kSubtract, size, op.flag("periodic", true) ? 0 : 1);
  Value* turns = ops::binary(builder, kDivide,
                             formats::cast(builder, formats::range(builder, size), DType::kFloat64),
                             formats::cast(builder, period, DType::kFloat64));
  std::vector<Value*> terms;
  for (const double weight : weights) {
    const double frequency = 2 * std::numbers::pi * static_cast<double>(terms.size());
    Value* wave = formats::unary(builder, UnaryFunction::kCos,
                                 formats::with_number(builder, kMultiply, turns, frequency));
    terms.push_back(formats::with_number(builder, kMultiply, wave, weight));
  }
  return formats::cast(builder, formats::combine(builder, kAdd, terms), output_type(op));
}

Results hann_window(Operator& op) { return cosine_window(op, {0.5, -0.5}); }
Results blackman_window(Operator& op) { return cosine_window(op, {0.42, -0.5, 0.08}); }

Results hamming_window(Operator& op) {
  if (op.opset() < 29) return cosine_window(op, {25.0 / 46, -21.0 / 46});
  return cosine_window(op, {op.real("alpha", 0.54F), -op.real("beta", 0.46F)});
}

double constant_real(const Value* x, std::string_view role) {
  const Tensor& data = formats::constant_data(x, role);
  require(data.size() == 1 && is_float(data.dtype()), "the {} must be one float", role);
  return Reader(data).real(0);
}

/// The spectrum's bins at which the triangles start, peak and end: two more than there are bands.
Integers mel_corners(Operator& op, std::int64_t bands, std::int64_t length) {
  const auto to_mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const auto rate = static_cast<double>(formats::constant_integer(op.input(2), "sample rate"));
  const double lowest = to_mel(constant_real(op.input(3), "lower edge"));
  const double highest = to_mel(constant_real(op.input(4), "upper edge"));
  require(rate > 0 && lowest >= 0 && lowest <= highest,
          "the edges or the sample rate are out of order");
  const double step = (highest - lowest) / static_cast<double>(bands + 2);
  const std::int64_t last_bin = length / 2;
  Integers corners(bands + 2);
  for (std::int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * (std::pow(10, (lowest + step * static_cast<double>(i)) / 2595) - 1);
    const double bin = std::floor(static_cast<double>(length + 1) * hertz / rate);
    require(bin <= static_cast<double>(last_bin), "the upper edge is beyond the spectrum");
    corners[i] = static_cast<std::int64_t>(bin);
  }
  return corners;
}

Results mel_weight_matrix(Operator& op) {
  constexpr std::int64_t kMostWeights = 1 << 24;
  const std::int64_t bands = formats::constant_integer(op.input(0), "number of bands");
  const std::int64_t length = formats::constant_integer(op.input(1), "length");
  require(bands >= 0 && length >= 0, "it has {} bands for a length of {}", bands, length);
  const Shape shape = {length / 2 + 1, bands};
  if (element_count(shape) > kMostWeights) {
    fail(ErrorCode::kLimitExceeded, "shape {} is above the limit of {} mel weights",
         to_string(shape), kMostWeights);
  }
  const Integers corners = mel_corners(op, bands, length);
  Tensor matrix(output_type(op), shape);
  Writer weights(matrix);
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t peak = corners[band + 1];
    for (std::int64_t bin = corners[band]; bin <= corners[band + 2]; ++bin) {
      const std::int64_t foot = corners[bin < peak ? band : band + 2];
      weights.set_real(bin * bands + band, bin == peak
                                               ? 1
                                               : static_cast<double>(std::abs(bin - foot)) /
                                                     static_cast<double>(std::abs(peak - foot)));
    }
  }
  return op.builder().constant(std::move(matrix));
}

constexpr Rule kRules[] = {
    {"BlackmanWindow", blackman_window},    {"DFT", dft},
    {"HammingWindow", hamming_window},      {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix}, {"STFT", stft},
};

}  // namespace

std::span<const Rule> signal_rules() { return kRules; }

}  // namespace sanderling::onnx
