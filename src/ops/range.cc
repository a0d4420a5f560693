#include "ops/range.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

Dim sole_integer(const Fact& operand) {
  if (operand.contents) return operand.contents->front();
  return operand.data ? Reader(*operand.data).integer(0) : Dim::unknown();
}

Dim count_integers(const InferContext& context) {
  const Dim step = sole_integer(context.fact(2));
  context.require(step != 0, "the step is zero");
  if (!step.is_constant()) return Dim::unknown();
  const int sign = step.value() > 0 ? 1 : -1;
  const Dim distance = (sole_integer(context.fact(1)) - sole_integer(context.fact(0))) * sign;
  return floor_divide(maximum(distance, 0) - 1, step * sign) + 1;
}

Dim count_floats(const InferContext& context, bool divides_in_float32) {
  std::array<double, 3> numbers = {};
  for (int i = 0; i < 3; ++i) {
    if (!context.fact(i).data) return Dim::unknown();
    numbers[i] = Reader(*context.fact(i).data).real(0);
  }
  const auto [start, limit, step] = numbers;
  context.require(step != 0, "the step is zero");
  const bool is_double = context.input(0).dtype() == DType::kFloat64;
  double count = (is_double ? limit - start : static_cast<float>(limit - start)) / step;
  if (divides_in_float32) count = static_cast<float>(count);
  context.require(count <= static_cast<double>(kMaxElements),
                  "counting from {} to {} by {} is beyond the limit on sizes", start, limit, step);
  return static_cast<std::int64_t>(std::ceil(std::max(count, 0.0)));
}

}  // namespace

void CountUp::infer(InferContext& context) const {
  const DType dtype = context.input(0).dtype();
  context.require(is_float(dtype) || is_integer(dtype), "the operands are not numbers");
  for (int i = 0; i < 3; ++i) {
    const Type& operand = context.input(i);
    context.require(
        operand.encoding == Encoding{dtype} && !provably_differ(product(operand.shape), 1),
        "the start, limit and step must each be one number of the same type");
  }
  const Dim count =
      is_float(dtype) ? count_floats(context, divides_in_float32) : count_integers(context);
  context.add_output({{dtype}, {count}});
}

void CountUp::reference(EvalContext& context) const {
  const Reader start = context.reader(0);
  const Reader step = context.reader(2);
  const bool is_real = is_float(context.encoding(0).dtype);
  Writer y(context.output());
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (is_real) {
      y.set_real(i, start.real(0) + static_cast<double>(i) * step.real(0));
    } else {
      y.set_integer(i, start.integer(0) + i * step.integer(0));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
