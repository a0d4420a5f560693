// Gather by constant indices. Those of a run may be out of bounds, which a task cannot report.
#include <algorithm>
#include <cstring>
#include <memory>

#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "graph/elements.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::cpu {
namespace {

/// kBytes is the size of a row if that is fixed, or else 0.
template <std::int64_t kBytes>
void copy_rows(const std::byte* table, std::span<const std::int64_t> rows, std::int64_t bytes,
               std::byte* to) {
  if constexpr (kBytes > 0) bytes = kBytes;
  for (const std::int64_t row : rows) {
    std::memcpy(to, table + row * bytes, bytes);
    to += bytes;
  }
}

std::optional<Task> gather_task(const ops::Gather& op, const StepShapes& shapes) {
  constexpr std::int64_t kMostIndices = 1 << 20;
  constexpr std::int64_t kLongestRow = 1 << 20;
  const ops::AxisSplit split(shapes.input(0), op.axis);
  const std::int64_t bytes = byte_count(shapes.result.type.dtype(), Shape{split.inner});
  const std::optional<Tensor>& indices = shapes.inputs[1]->data;
  if (!indices || indices->size() > kMostIndices || bytes > kLongestRow) return std::nullopt;
  const auto rows = std::make_shared<Integers>(Reader(*indices).integers());
  for (std::int64_t& row : *rows) {
    if (row < 0 && op.bounds == ops::Bounds::kCountBack) row += split.length;
    if (row < 0 || row >= split.length) return std::nullopt;
  }
  auto* copy = copy_rows<0>;
  if (bytes == 1) copy = copy_rows<1>;
  if (bytes == 4) copy = copy_rows<4>;
  const Grid grid({1, split.outer, std::ssize(*rows)},
                  {2 + static_cast<double>(bytes) / 16, shapes.threads});
  return Task{grid.tiles(), [=](std::int64_t tile, const StepMemory& memory) {
                const Box box = grid[tile];
                for (std::int64_t outer = box.rows.first; outer < box.rows.end(); ++outer) {
                  copy(memory.inputs[0] + outer * split.length * bytes,
                       std::span(*rows).subspan(box.columns.first, box.columns.count), bytes,
                       memory.output + (outer * std::ssize(*rows) + box.columns.first) * bytes);
                }
              }};
}

}  // namespace

Step lower_gather(const Node& node, const Target& /*target*/) {
  if (node.output()->dtype() == DType::kString) return {};
  return {"gather", [op = *node.op.as<ops::Gather>()](const StepShapes& shapes) {
            return gather_task(op, shapes);
          }};
}

}  // namespace sanderling::cpu
