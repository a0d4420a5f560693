#include "ops/dynamic_range.h"

#include <cmath>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

constexpr IntegerRange kByteRange = {0, 255};

}  // namespace

QuantizeByRange::Parameters QuantizeByRange::for_range(float lowest, float highest) {
  const float scale = highest == lowest ? 1 : (highest - lowest) / kByteRange.highest;
  return {scale, static_cast<std::int32_t>(round_and_saturate(-lowest / scale, 0, kByteRange))};
}

void QuantizeByRange::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(x.dtype() == DType::kFloat32, "the input is not float32");
  context.add_output({Encoding{DType::kUInt8}, x.shape});
  context.add_output({Encoding{DType::kFloat32}, {}});
  context.add_output({Encoding{DType::kUInt8}, {}});
}

void QuantizeByRange::reference(EvalContext& context) const {
  const Reader x = context.reader(0);
  float lowest = 0;
  float highest = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const auto value = static_cast<float>(x.real(i));
    if (value < lowest || std::isnan(value)) lowest = value;
    if (value > highest) highest = value;
    context.poll();
  }
  const auto [scale, zero_point] = for_range(lowest, highest);
  Writer stored(context.output(0));
  for (std::int64_t i = 0; i < x.size(); ++i) {
    stored.set_integer(
        i, round_and_saturate(static_cast<float>(x.real(i)) / scale, zero_point, kByteRange));
    context.poll();
  }
  Writer(context.output(1)).set_real(0, scale);
  Writer(context.output(2)).set_integer(0, zero_point);
}

void ScaleSums::infer(InferContext& context) const {
  context.add_output({Encoding{DType::kFloat32}, context.input(0).shape});
}

void ScaleSums::reference(EvalContext& context) const {
  const Reader sums = context.reader(0);
  const Reader scales = context.reader(1);
  const std::int64_t length = context.input(0).shape().back();
  Writer y(context.output());
  for (std::int64_t i = 0; i < sums.size(); ++i) {
    const std::int64_t offset = context.has_input(2) ? context.reader(2).integer(i % length) : 0;
    const auto sum = static_cast<float>(static_cast<std::int32_t>(sums.integer(i) - offset));
    const float scaled = sum * static_cast<float>(scales.real(i % scales.size()));
    y.set_real(i, context.has_input(3)
                      ? scaled + static_cast<float>(context.reader(3).real(i % length))
                      : scaled);
    context.poll();
  }
}

}  // namespace sanderling::ops
