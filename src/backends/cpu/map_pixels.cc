#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "ops/image.h"

namespace sanderling::cpu {
namespace {

using ops::kColours;
using ops::kLevels;

/// Only the size of an element matters.
template <typename Element>
Task map_task(const ops::MapPixels& op, const StepShapes& shapes) {
  const bool is_grey = shapes.output().back() == 1;
  const int first_colour = op.reverses_colours ? 2 : 0;
  const Grid grid({1, 1, element_count(shapes.input(0)) / kColours}, {4, shapes.threads});
  const auto run = [=](std::int64_t tile, const StepMemory& memory) {
    const Range pixels = grid[tile].columns;
    const auto* table = memory.input<Element>(1);
    const std::uint8_t* rgb = memory.input<std::uint8_t>(0) + pixels.first * kColours;
    const std::uint8_t* end = rgb + pixels.count * kColours;
    Element* output = memory.output_as<Element>() + pixels.first * (is_grey ? 1 : kColours);
    for (; is_grey && rgb < end; rgb += kColours) *output++ = table[ops::MapPixels::luma(rgb)];
    for (; rgb < end; rgb += kColours) {
      *output++ = table[rgb[first_colour]];
      *output++ = table[kLevels + rgb[1]];
      *output++ = table[2 * kLevels + rgb[2 - first_colour]];
    }
  };
  return {grid.tiles(), run};
}

}  // namespace

Step lower_map_pixels(const Node& node, const Target& /*target*/) {
  const std::size_t size = element_size(node.output()->dtype());
  return {"map_pixels", [=, op = *node.op.as<ops::MapPixels>()](const StepShapes& shapes) {
            if (size == 1) return std::optional(map_task<std::uint8_t>(op, shapes));
            if (size == 2) return std::optional(map_task<std::uint16_t>(op, shapes));
            return std::optional(size == 4 ? map_task<std::uint32_t>(op, shapes)
                                           : map_task<std::uint64_t>(op, shapes));
          }};
}

}  // namespace sanderling::cpu
