#include "ops/norm.h"

#include <cmath>
#include <optional>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

void Norm::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.support(is_float(x.dtype()) && !x.is_quantized(), "a norm needs floats");
  context.require(x.rank() >= 1, "the operand has no axis");
  for (const int index : {1, 2}) {
    if (!context.has_input(index)) continue;
    const Type& list = context.input(index);
    context.require(list.encoding == x.encoding, "the operands' types differ");
    context.require(list.rank() == 1 && !provably_differ(list.shape[0], x.shape.back()),
                    "the scale and bias must be as long as the last axis");
  }
  context.add_output({x.encoding, x.shape});
}

void Norm::reference(EvalContext& context) const {
  const auto optional_reader = [&](int index) {
    return context.has_input(index) ? std::optional(context.reader(index)) : std::nullopt;
  };
  const Reader x = context.reader(0);
  const std::optional<Reader> scale = optional_reader(1);
  const std::optional<Reader> bias = optional_reader(2);
  Writer y = context.writer();
  const std::int64_t length = context.input(0).shape().back();
  for (std::int64_t first = 0; first < x.size(); first += length) {
    const auto for_each = [&](const auto& visit) {
      for (std::int64_t k = 0; k < length; ++k) {
        visit(k, x.real(first + k));
        context.poll();
      }
    };
    double sum = 0;
    if (subtract_mean) for_each([&](std::int64_t, double value) { sum += value; });
    const double mean = sum / static_cast<double>(length);
    double squares = 0;
    for_each([&](std::int64_t, double value) { squares += (value - mean) * (value - mean); });
    const double deviation = std::sqrt(squares / static_cast<double>(length) + epsilon);
    for_each([&](std::int64_t k, double value) {
      const double scaled = (value - mean) / deviation * (scale ? scale->real(k) : 1);
      y.set_real(first + k, scaled + (bias ? bias->real(k) : 0));
    });
  }
}

}  // namespace sanderling::ops
