// The greatest floats of each row. A heap holds the best so far, so most elements cost one compare.
#include <algorithm>
#include <numeric>

#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "ops/best_classes.h"
#include "ops/search.h"

namespace sanderling::cpu {
namespace {

void find_best(std::span<const float> row, std::span<std::int64_t> places) {
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    return ops::BestClasses::precedes(row.data(), a, b);
  };
  std::iota(places.begin(), places.end(), 0);
  std::ranges::make_heap(places, precedes);
  float worst = row[places.front()];
  for (std::int64_t place = std::ssize(places); place < std::ssize(row); ++place) {
    if (row[place] <= worst || !precedes(place, places.front())) continue;
    std::ranges::pop_heap(places, precedes);
    places.back() = place;
    std::ranges::push_heap(places, precedes);
    worst = row[places.front()];
  }
  std::ranges::sort_heap(places, precedes);
}

std::optional<Task> top_task(const StepShapes& shapes, bool gives_scores) {
  const std::int64_t length = shapes.input(0).back();
  const std::int64_t count = shapes.output().back();
  const auto cycles = static_cast<double>(2 * length + 200 * count);
  // A tile takes whole rows, so a longer one is left to the reference, which can stop inside it.
  if (cycles > 8 * kLongestTile) return std::nullopt;
  const Grid grid({1, 1, element_count(shapes.output()) / count}, {cycles, shapes.threads});
  const auto run = [=](std::int64_t tile, const StepMemory& memory) {
    const Range rows = grid[tile].columns;
    for (std::int64_t row = rows.first; row < rows.end(); ++row) {
      std::int64_t* places =
          reinterpret_cast<std::int64_t*>(gives_scores ? memory.outputs[1] : memory.output) +
          row * count;
      find_best(std::span(memory.input<float>(0) + row * length, length), std::span(places, count));
      for (std::int64_t i = 0; gives_scores && i < count; ++i)
        memory.output_as<float>()[row * count + i] =
            memory.input<float>(1)[row * length + places[i]];
    }
  };
  return Task{grid.tiles(), run};
}

}  // namespace

Step lower_best_classes(const Node& /*node*/, const Target& /*target*/) {
  return {"best_classes_f32", [](const StepShapes& shapes) { return top_task(shapes, true); }};
}

Step lower_top_k(const Node& node, const Target& /*target*/) {
  const ops::TopK& op = *node.op.as<ops::TopK>();
  const Value& x = *node.input(0);
  if (!is_float32(x.encoding()) || !op.greatest || op.axis != x.rank() - 1) return {};
  return {"top_k_f32", [](const StepShapes& shapes) { return top_task(shapes, false); }};
}

}  // namespace sanderling::cpu
