// Changes of type and of encoding.
#include "ops/cast.h"

#include <algorithm>
#include <cmath>

#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

Results cast(Operator& op) {
  return formats::cast(op.builder(), op.plain_input(0), op.result().dtype);
}

Results quantize(Operator& op) {
  require(op.result().quantization != nullptr, "its output has no scale");
  return op.encode(op.input(0));
}

Results dequantize(Operator& op) {
  Value* x = op.real_input(0);
  require(is_float(x->dtype()), "its input has no scale");
  return formats::cast(op.builder(), x, op.result().dtype);
}

Results bit_cast(Operator& op) {
  const DType dtype = op.result().dtype;
  const ops::BitCast bits{dtype == DType::kBool ? DType::kUInt8 : dtype};
  return formats::cast(op.builder(), op.builder().add(bits, {op.plain_input(0)}), dtype);
}

/// Sparse tensors are made dense as they are read.
Results densify_weights(Operator& op) { return op.input(0); }

/// Rounds floats to a grid, which is shifted so that zero lies on it. Ties go up.
Results fake_quantize(Operator& op) {
  using enum BinaryFunction;
  Builder& builder = op.builder();
  const auto& options = op.options<schema::FakeQuantizeOptions>();
  require(options.bits() >= 2 && options.bits() <= 16 && options.lowest() < options.highest() &&
              is_float(op.input(0)->dtype()),
          "it needs floats, 2 to 16 bits, and a minimum below the maximum");
  const float first = options.narrow_range() ? 1 : 0;
  const auto last = static_cast<float>((1 << options.bits()) - 1);
  const float scale = (options.highest() - options.lowest()) / (last - first);
  const float zero_point = std::round(std::clamp(first - options.lowest() / scale, first, last));
  const float lowest = (first - zero_point) * scale;
  Value* x = ops::clamp(builder, op.input(0), lowest, (last - zero_point) * scale);
  const auto apply = [&](BinaryFunction function, float number) {
    x = formats::with_number(builder, function, x, number);
  };
  apply(kSubtract, lowest);
  apply(kMultiply, 1 / scale);
  apply(kAdd, 0.5F);
  x = formats::unary(builder, UnaryFunction::kFloor, x);
  apply(kMultiply, scale);
  apply(kAdd, lowest);
  return x;
}

constexpr Rule kRules[] = {
    {"BITCAST", bit_cast},         {"CAST", cast},
    {"DENSIFY", densify_weights},  {"DEQUANTIZE", dequantize},
    {"FAKE_QUANT", fake_quantize}, {"QUANTIZE", quantize},
};

}  // namespace

std::span<const Rule> cast_rules() { return kRules; }

}  // namespace sanderling::tflite
