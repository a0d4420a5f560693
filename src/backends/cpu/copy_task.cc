#include "backends/cpu/copy_task.h"

#include <algorithm>

#include "backends/cpu/loop_nest.h"
#include "kernels/copy.h"

namespace sanderling::cpu {
namespace {

class CopyTask {
 public:
  CopyTask(const Tensor& filler, kernels::InstructionSet set)
      : filler_(filler),
        element_size_(std::ssize(filler.bytes())),
        gather_(kernels::copy_kernels(set).gather(element_size_)) {}

  void add(const Copy& copy, int threads) {
    const std::int64_t count = element_count(copy.from.shape);
    if (count == 0) return;
    LoopNest nest(copy.from.shape, {copy.output_strides, copy.from.strides});
    const bool is_strided = nest.column_stride(1) != 0 && nest.column_stride(1) != 1;
    if (is_strided) nest.take_rows_along(1);
    const auto [planes, rows, columns] = nest.sizes();
    const double cycles = (is_strided ? 1 : static_cast<double>(element_size_) / 16) +
                          (4 + 40 / static_cast<double>(rows)) / static_cast<double>(columns);
    const Grid grid(nest.sizes(), {cycles, threads, /*granule=*/64});
    cycles_ += cycles * static_cast<double>(count);
    tiles_ += grid.tiles();
    parts_.push_back({copy.operand, copy.from.offset, copy.output_offset, nest, grid, tiles_});
  }

  /// Small parts are not worth a tile each.
  Task task() const {
    if (cycles_ > 2 * kShortestTile) return {tiles_, *this};
    return {1, [*this](std::int64_t /*tile*/, const StepMemory& memory) {
              for (std::int64_t tile = 0; tile < tiles_; ++tile) (*this)(tile, memory);
            }};
  }

  void operator()(std::int64_t tile, const StepMemory& memory) const {
    const Part& part = *std::ranges::upper_bound(parts_, tile, {}, &Part::end_tile);
    const Box box = part.grid[tile - (part.end_tile - part.grid.tiles())];
    const std::byte* input =
        part.operand == Copy::kFiller ? filler_.bytes().data() : memory.inputs[part.operand];
    const LoopNest& nest = part.nest;
    for (std::int64_t plane = box.planes.first; plane < box.planes.end(); ++plane) {
      gather_({input + (part.input_offset + nest.offset(1, plane, box)) * element_size_,
               nest.row_stride(1),
               nest.column_stride(1),
               memory.output + (part.output_offset + nest.offset(0, plane, box)) * element_size_,
               nest.row_stride(0),
               {box.rows.count, box.columns.count}});
    }
  }

 private:
  struct Part {
    int operand;
    std::int64_t input_offset;
    std::int64_t output_offset;
    LoopNest nest;
    Grid grid;
    std::int64_t end_tile;
  };

  Tensor filler_;
  std::int64_t element_size_;
  kernels::GatherKernel gather_;
  std::vector<Part> parts_;
  std::int64_t tiles_ = 0;
  double cycles_ = 0;
};

}  // namespace

Task copy_task(const std::vector<Copy>& copies, const Tensor& filler, kernels::InstructionSet set,
               int threads) {
  CopyTask task(filler, set);
  for (const Copy& copy : copies) task.add(copy, threads);
  return task.task();
}

}  // namespace sanderling::cpu
