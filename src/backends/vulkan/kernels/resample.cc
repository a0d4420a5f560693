// Padding and resizing, as tables of where each output position comes from.
#include <algorithm>

#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/shaders/interface.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/resize.h"

namespace sanderling::vulkan {
namespace {

using Tap = ops::Resize::Tap;
/// Gives an output position's tap, along an axis that changes.
using TapRule = std::function<Tap(std::int64_t position)>;

constexpr std::int64_t kMostBlendedAxes = 4;

/// `rules` is null for each axis that is unchanged.
Schedule schedule_resample(const Limits& limits, const StepShapes& shapes,
                           const std::vector<TapRule>& rules, int padding) {
  const Shape output = shapes.output();
  const Integers strides = strides_of(shapes.input(0));
  Integers table(3 * output.size());
  std::int64_t blended_axes = 0;
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    const std::size_t entry = 3 * (output.size() - 1 - axis);
    table[entry] = output[axis];
    table[entry + 1] = strides[axis];
    table[entry + 2] = rules[axis] ? std::ssize(table) : -1;
    if (rules[axis]) require_short_table(output[axis], "positions along an axis");
    bool blends = false;
    for (std::int64_t position = 0; rules[axis] && position < output[axis]; ++position) {
      const auto [first, second, weight] = rules[axis](position);
      table.insert(table.end(), {first, second, std::bit_cast<std::int32_t>(weight)});
      blends |= weight != 0;
    }
    blended_axes += blends ? 1 : 0;
  }
  if (blended_axes > kMostBlendedAxes) refuse("a shader blends at most {} axes", kMostBlendedAxes);
  const std::int64_t count = element_count(output);
  Dispatch dispatch = dispatch_threads(
      specialize(Shader::kResample, limits.workgroup_size, {blended_axes, padding != kUnused}),
      {kResult, 0, padding}, to_words(glsl::ResampleParameters{count, std::ssize(output)}), count,
      std::ssize(output) << blended_axes);
  dispatch.table.assign(table.begin(), table.end());
  return {{std::move(dispatch)}};
}

void require_one_word(const Node& node) {
  if (node.output()->dtype() == DType::kInt64) refuse("{} has no shader for int64", node.op.name());
}

}  // namespace

Kernel lower_pad(const Node& node, const Target& target) {
  require_one_word(node);
  const int padding = node.input(2) ? 2 : kUnused;
  const auto schedule = [=, pad = *node.op.as<ops::Pad>()](const StepShapes& shapes) {
    const Shape input = shapes.input(0);
    const Integers pads = list_operand(shapes, 1);
    std::vector<TapRule> rules(input.size());
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const std::int64_t before = pads[axis];
      const std::int64_t after = pads[input.size() + axis];
      if (before == 0 && after == 0) continue;
      rules[axis] = [=, length = input[axis]](std::int64_t position) {
        return Tap{pad.source(position, length, before, after)};
      };
    }
    return schedule_resample(target.limits, shapes, rules, padding);
  };
  return {"pad", node.input(2) ? std::vector{0, 2} : std::vector{0}, schedule};
}

Kernel lower_resize(const Node& node, const Target& target) {
  require_one_word(node);
  std::vector<std::optional<float>> scales(node.output()->rank());
  if (!node.input(1)) {
    if (!node.input(2)->constant()) refuse("its scales are computed in the run");
    std::ranges::copy(Reader(*node.input(2)->constant()).reals(), scales.begin());
  }
  const auto schedule = [=, resize = *node.op.as<ops::Resize>()](const StepShapes& shapes) {
    const Shape input = shapes.input(0);
    const Shape output = shapes.output();
    std::vector<TapRule> rules(input.size());
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      if (input[axis] == output[axis] && scales[axis].value_or(1) == 1) continue;
      rules[axis] = [&, axis](std::int64_t position) {
        return resize.tap(position, input[axis], output[axis], scales[axis]);
      };
    }
    return schedule_resample(target.limits, shapes, rules, kUnused);
  };
  return {"resize", {0}, schedule};
}

}  // namespace sanderling::vulkan
