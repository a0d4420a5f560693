#include "backends/vulkan/kernels/rows.h"

#include <algorithm>

#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/shaders/interface.h"
#include "base/checked.h"
#include "graph/elements.h"
#include "ops/norm.h"
#include "ops/softmax.h"

namespace sanderling::vulkan {
namespace {

std::int64_t power_of_two_above(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
}

void require_short_rows(const Limits& limits, const Dim& length) {
  const std::int64_t longest = limits.workgroup_size * kMostTurns;
  if (length.is_constant() && length.value() > longest)
    refuse("its rows are longer than {}", longest);
}

/// Short rows get few lanes, and strided ones leave room for a subgroup's worth of neighbours.
std::int64_t choose_lanes(const Limits& limits, std::int64_t length, std::int64_t inner) {
  constexpr std::int64_t kElementsPerLane = 8;
  const std::int64_t size = limits.workgroup_size;
  const std::int64_t neighbours = std::min({power_of_two_above(inner), limits.subgroup_size, size});
  const std::int64_t wanted =
      std::min(power_of_two_above(length / kElementsPerLane), size / neighbours);
  require_short_rows(limits, length);
  return std::max(wanted, power_of_two_above(divide_up(length, kMostTurns)));
}

/// The shader's own constants follow those of rows.glsl.
Dispatch dispatch_rows(const Limits& limits, Shader shader, std::vector<int> places,
                       const glsl::RowParameters& parameters,
                       std::initializer_list<Constant> constants) {
  const std::int64_t inner = parameters.inner.value;
  const std::int64_t lanes = choose_lanes(limits, parameters.piece.value, inner);
  Specialization specialization = specialize(shader, limits.workgroup_size, {lanes, inner == 1});
  for (const Constant& constant : constants) specialization.constants.push_back(constant.bits);
  return dispatch_threads(std::move(specialization), std::move(places), to_words(parameters),
                          parameters.rows.value * lanes,
                          3 * divide_up(parameters.piece.value, lanes));
}

int combining_code(ops::Reduce::Function function) {
  using Function = ops::Reduce::Function;
  switch (function) {
    case Function::kProduct: return glsl::kMultiply;
    case Function::kMaximum: return glsl::kMaximum;
    case Function::kMinimum: return glsl::kMinimum;
    case Function::kLogSumExp: return glsl::kLogAddExp;
    default: return glsl::kAdd;
  }
}

/// One for each stretch of reduced axes, or more where that is long. There is always one.
std::vector<glsl::RowParameters> reduction_passes(Shape shape, const std::vector<bool>& reduced) {
  constexpr std::int64_t kPiece = 2048;
  std::vector<glsl::RowParameters> passes;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    if (!reduced[axis]) continue;
    if (axis > 0 && reduced[axis - 1]) shape[axis - 1] *= std::exchange(shape[axis], 1);
    while (shape[axis] != 1) {
      const ops::AxisSplit split(shape, axis);
      shape[axis] = std::max<std::int64_t>(divide_up(split.length, kPiece), 1);
      passes.push_back({element_count(shape), split.length, split.inner,
                        std::clamp<std::int64_t>(split.length, 1, kPiece), 1});
    }
  }
  if (passes.empty()) passes.push_back({element_count(shape), 1, 1, 1, 1});
  return passes;
}

}  // namespace

Dispatch dispatch_softmax(const Limits& limits, std::vector<int> places,
                          const ops::AxisSplit& split, float beta, bool zeroes_nan) {
  return dispatch_rows(limits, Shader::kSoftmax, std::move(places),
                       {split.outer * split.inner, split.length, split.inner, split.length, beta},
                       {zeroes_nan});
}

Schedule schedule_reduction(const Limits& limits, ops::Reduce::Function function,
                            const Shape& input, const std::vector<bool>& reduced) {
  std::vector<glsl::RowParameters> passes = reduction_passes(input, reduced);
  if (function == ops::Reduce::Function::kMean) {
    passes.back().factor =
        static_cast<float>(passes.back().rows.value / static_cast<double>(element_count(input)));
  }
  Schedule schedule;
  int from = 0;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    int to = kResult;
    if (pass + 1 < passes.size()) {
      to = pass % 2 == 0 ? kWorkspace : kOtherWorkspace;
      std::int64_t& words = schedule.workspace_words[pass % 2];
      words = std::max<std::int64_t>(words, passes[pass].rows.value);
    }
    schedule.dispatches.push_back(dispatch_rows(limits, Shader::kReduce,
                                                {to, std::exchange(from, to)}, passes[pass],
                                                {combining_code(function)}));
  }
  return schedule;
}

Kernel lower_reduce(const Node& node, const Target& target) {
  if (node.output()->dtype() != DType::kFloat32) refuse("reductions of integers have no shader");
  if (!node.input(1)->constant()) refuse("its axes are computed in the run");
  const std::vector<bool> reduced = ops::Reduce::reduced_axes(
      Reader(*node.input(1)->constant()).integers(), node.input(0)->rank());
  const ops::Reduce::Function function = node.op.as<ops::Reduce>()->function;
  return {"reduce_f32", {0}, [=](const StepShapes& shapes) {
            return schedule_reduction(target.limits, function, shapes.input(0), reduced);
          }};
}

Kernel lower_softmax(const Node& node, const Target& target) {
  const ops::Softmax softmax = *node.op.as<ops::Softmax>();
  require_short_rows(target.limits, node.input(0)->shape()[softmax.axis]);
  return {"softmax_f32", {0}, [=](const StepShapes& shapes) {
            const ops::AxisSplit split(shapes.input(0), softmax.axis);
            return Schedule{
                {dispatch_softmax(target.limits, {kResult, 0}, split, softmax.beta, false)}};
          }};
}

Kernel lower_norm(const Node& node, const Target& target) {
  const ops::Norm norm = *node.op.as<ops::Norm>();
  const int scale = node.input(1) ? 1 : kUnused;
  const int bias = node.input(2) ? 2 : kUnused;
  require_short_rows(target.limits, node.output()->shape().back());
  return {"norm_f32", present_operands(node), [=](const StepShapes& shapes) {
            const Shape shape = shapes.output();
            const std::int64_t length = shape.back();
            return Schedule{
                {dispatch_rows(target.limits, Shader::kNorm, {kResult, 0, scale, bias},
                               {element_count(shape) / length, length, 1, length, norm.epsilon},
                               {norm.subtract_mean, scale != kUnused, bias != kUnused})}};
          }};
}

}  // namespace sanderling::vulkan
