#include "ops/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {

double Softmax::weight(double distance, float scale) const {
  return std::exp(-distance * scale * beta);
}

void Softmax::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(axis >= 0 && axis < x.rank(), "axis {} is outside the operand", axis);
  context.support(is_float(x.dtype()) || x.encoding.is_per_tensor(),
                  "softmax needs floats, or integers with one scale");
  context.support(beta >= 0 && std::isfinite(beta), "beta is {}", beta);
  context.add_output({context.result_encoding(), x.shape});
}

void Softmax::reference(EvalContext& context) const {
  const AxisSplit split(context.input(0).shape(), axis);
  const float scale = context.encoding(0).quantization ? context.encoding(0).scale() : 1;
  const Reader stored(context.input(0));
  Writer y = context.writer();
  for (std::int64_t row = 0; row < split.outer * split.inner; ++row) {
    const auto for_each = [&](const auto& visit) {
      const std::int64_t first = row / split.inner * split.length * split.inner + row % split.inner;
      for (std::int64_t k = 0; k < split.length; ++k) {
        visit(first + k * split.inner);
        context.poll();
      }
    };
    double greatest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    for_each([&](std::int64_t i) { greatest = std::max(greatest, stored.real(i)); });
    for_each([&](std::int64_t i) { sum += weight(greatest - stored.real(i), scale); });
    for_each(
        [&](std::int64_t i) { y.set_real(i, weight(greatest - stored.real(i), scale) / sum); });
  }
}

}  // namespace sanderling::ops
