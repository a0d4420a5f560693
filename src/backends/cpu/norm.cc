#include "ops/norm.h"

#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "kernels/rows.h"

namespace sanderling::cpu {

Step lower_norm(const Node& node, const Target& target) {
  // A tile takes whole rows, so a longer one is left to the reference, which can stop inside it.
  constexpr std::int64_t kLongestRow = 1 << 20;
  if (!is_float32(node.input(0)->encoding())) return {};
  const auto bind =
      [op = *node.op.as<ops::Norm>(), normalize = kernels::row_kernels(target.set).normalize,
       has_scale = node.input(1) != nullptr,
       has_bias = node.input(2) != nullptr](const StepShapes& shapes) -> std::optional<Task> {
    const std::int64_t length = shapes.output().back();
    if (length > kLongestRow) return std::nullopt;
    const Grid grid({1, 1, element_count(shapes.output()) / length},
                    {static_cast<double>(length) + 60, shapes.threads});
    return Task{grid.tiles(), [=](std::int64_t tile, const StepMemory& memory) {
                  const Range rows = grid[tile].columns;
                  normalize({memory.input<float>(0) + rows.first * length,
                             has_scale ? memory.input<float>(1) : nullptr,
                             has_bias ? memory.input<float>(2) : nullptr,
                             memory.output_as<float>() + rows.first * length,
                             {rows.count, length},
                             op.subtract_mean,
                             op.epsilon});
                }};
  };
  return {"norm_f32", bind};
}

}  // namespace sanderling::cpu
