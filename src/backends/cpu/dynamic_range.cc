#include "ops/dynamic_range.h"

#include <algorithm>

#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "kernels/reduce.h"
#include "kernels/rows.h"

namespace sanderling::cpu {
namespace {

/// Three phases: each tile finds its extremes, one finds the parameters, and each tile quantises.
Task quantize_by_range(std::int64_t count, kernels::InstructionSet set, int threads) {
  const Grid grid({1, 1, count}, {/*cycles_per_cell=*/0.5, threads, kCacheLine});
  const std::int64_t tiles = grid.tiles();
  const auto least = kernels::reduce_kernels(set).along_rows("minimum");
  const auto greatest = kernels::reduce_kernels(set).along_rows("maximum");
  const auto find_extremes = [=](std::int64_t tile, const StepMemory& memory) {
    const Range cells = grid[tile].columns;
    auto* extremes = reinterpret_cast<float*>(memory.workspace);
    least(memory.input<float>(0) + cells.first, {1, cells.count}, 0, extremes + tile);
    greatest(memory.input<float>(0) + cells.first, {1, cells.count}, 0, extremes + tiles + tile);
  };
  const auto find_parameters = [=](std::int64_t /*tile*/, const StepMemory& memory) {
    const auto* extremes = reinterpret_cast<const float*>(memory.workspace);
    float lowest = 0;
    float highest = 0;
    least(extremes, {1, tiles}, 0, &lowest);
    greatest(extremes + tiles, {1, tiles}, 0, &highest);
    const auto found =
        ops::QuantizeByRange::for_range(std::min(lowest, 0.0F), std::max(highest, 0.0F));
    *reinterpret_cast<float*>(memory.outputs[1]) = found.scale;
    *memory.outputs[2] = static_cast<std::byte>(found.zero_point);
  };
  const auto run = [=, quantize = kernels::conversion_kernels(set).quantize](
                       std::int64_t tile, const StepMemory& memory) {
    const Range cells = grid[tile].columns;
    quantize({memory.inputs[0] + cells.first * sizeof(float),
              memory.output + cells.first,
              {1, cells.count},
              0},
             {*reinterpret_cast<float*>(memory.outputs[1]),
              {0, 255, std::to_integer<int>(*memory.outputs[2])}});
  };
  return {tiles,
          run,
          0,
          2 * tiles * std::int64_t{sizeof(float)},
          {{tiles, find_extremes}, {1, find_parameters}}};
}

}  // namespace

Step lower_quantize_by_range(const Node& /*node*/, const Target& target) {
  return {"quantize_by_range", [set = target.set](const StepShapes& shapes) -> std::optional<Task> {
            const std::int64_t count = element_count(shapes.output());
            if (count == 0) return std::nullopt;
            return quantize_by_range(count, set, shapes.threads);
          }};
}

Step lower_scale_sums(const Node& node, const Target& target) {
  constexpr std::int64_t kLongestRow = 1 << 20;  // A tile takes whole rows.
  const auto bind =
      [kernel = kernels::row_kernels(target.set).scale_sums, has_offsets = node.input(2) != nullptr,
       has_bias = node.input(3) != nullptr](const StepShapes& shapes) -> std::optional<Task> {
    const std::int64_t length = shapes.output().back();
    if (length > kLongestRow) return std::nullopt;
    const bool has_one_scale = element_count(shapes.input(1)) == 1;
    const Grid grid({1, 1, element_count(shapes.output()) / length},
                    {static_cast<double>(length) / 4 + 8, shapes.threads});
    return Task{grid.tiles(), [=](std::int64_t tile, const StepMemory& memory) {
                  const Range rows = grid[tile].columns;
                  kernel({memory.input<std::int32_t>(0) + rows.first * length,
                          has_offsets ? memory.input<std::int32_t>(2) : nullptr,
                          memory.input<float>(1),
                          has_one_scale,
                          has_bias ? memory.input<float>(3) : nullptr,
                          memory.output_as<float>() + rows.first * length,
                          {rows.count, length}});
                }};
  };
  return {"scale_sums", bind};
}

}  // namespace sanderling::cpu
