// The place of the first greatest or least element, by loops that the compiler vectorises.
#include <algorithm>
#include <array>
#include <functional>

#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "ops/along_axis.h"
#include "ops/indexing.h"

namespace sanderling::cpu {
namespace {

constexpr std::int64_t kMostLines = 64;
/// A tile takes whole lines, so longer ones are left to the reference, which can stop inside them.
constexpr std::int64_t kMostInTile = 1 << 20;

/// Searches lines that lie side by side, `stride` elements from one step to the next.
template <typename T, typename Beats>
void search(const T* x, std::int32_t length, std::int64_t stride, std::int64_t lines,
            std::int64_t* found) {
  if (lines == 1) {
    T best = x[0];
    *found = 0;
    for (std::int32_t k = 1; k < length; ++k) {
      *found = Beats()(x[k * stride], best) ? k : *found;
      best = Beats()(x[k * stride], best) ? x[k * stride] : best;
    }
    return;
  }
  std::array<T, kMostLines> best;
  std::array<std::int32_t, kMostLines> places = {};
  std::copy_n(x, lines, best.begin());
  for (std::int32_t k = 1; k < length; ++k) {
    x += stride;
    for (std::int64_t i = 0; i < lines; ++i) {
      const bool beats = Beats()(x[i], best[i]);
      places[i] += (k - places[i]) & -std::int32_t{beats};
      best[i] = beats ? x[i] : best[i];
    }
  }
  std::copy_n(places.begin(), lines, found);
}

template <typename T>
Step find_among(const ops::FindExtreme& op) {
  const auto kernel = op.greatest ? search<T, std::greater<>> : search<T, std::less<>>;
  const auto bind = [=](const StepShapes& shapes) -> std::optional<Task> {
    const ops::AxisSplit split(shapes.input(0), op.axis);
    if (split.length == 0 || split.length * std::min(split.inner, kMostLines) > kMostInTile)
      return std::nullopt;
    const Grid grid({1, split.outer, split.inner},
                    {static_cast<double>(split.length), shapes.threads, 16});
    return Task{grid.tiles(), [=](std::int64_t tile, const StepMemory& memory) {
                  const Box box = grid[tile];
                  for (std::int64_t outer = box.rows.first; outer < box.rows.end(); ++outer) {
                    for (std::int64_t i = box.columns.first; i < box.columns.end();
                         i += kMostLines) {
                      kernel(memory.input<T>(0) + outer * split.length * split.inner + i,
                             static_cast<std::int32_t>(split.length), split.inner,
                             std::min(kMostLines, box.columns.end() - i),
                             memory.output_as<std::int64_t>() + outer * split.inner + i);
                    }
                  }
                }};
  };
  return {"find_extreme_loop", bind};
}

}  // namespace

Step lower_find_extreme(const Node& node, const Target& /*target*/) {
  const ops::FindExtreme& op = *node.op.as<ops::FindExtreme>();
  const DType dtype = node.input(0)->dtype();
  if (op.prefers_last) return {};
  if (dtype == DType::kFloat32) return find_among<float>(op);
  if (dtype == DType::kInt8) return find_among<std::int8_t>(op);
  return dtype == DType::kUInt8 ? find_among<std::uint8_t>(op) : Step();
}

}  // namespace sanderling::cpu
