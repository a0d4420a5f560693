#include "backends/cpu/copy_task.h"

#include <algorithm>
#include <memory>

#include "backends/cpu/loop_nest.h"
#include "kernels/copy.h"

namespace sanderling::cpu {
namespace {

class CopyTask {
 public:
  CopyTask(const Tensor& filler, kernels::InstructionSet set, const StepShapes& shapes)
      : filler_(filler),
        element_size_(std::ssize(filler.bytes())),
        gather_(kernels::copy_kernels(set).gather(element_size_)),
        output_(shapes.output()),
        makes_rows_(output_.size() == 4) {}

  void add(const Copy& copy, const StepShapes& shapes) {
    const std::int64_t count = element_count(copy.from.shape);
    if (count == 0) return;
    LoopNest nest(copy.from.shape, {copy.output_strides, copy.from.strides});
    const bool is_strided = nest.column_stride(1) != 0 && nest.column_stride(1) != 1;
    if (is_strided && nest.take_rows_along(1)) makes_rows_ = false;
    makes_rows_ = makes_rows_ && has_every_row(copy.from.shape) &&
                  copy.output_strides[1] == output_[2] * output_[3];
    if (makes_rows_ && copy.operand != Copy::kFiller) {
      reads_rows_ = reads_rows_ && keeps_rows(copy.from, shapes.input(copy.operand));
    }
    const auto [planes, rows, columns] = nest.sizes();
    const double cycles = (is_strided ? 1 : static_cast<double>(element_size_) / 16) +
                          (4 + 40 / static_cast<double>(rows)) / static_cast<double>(columns);
    const Grid grid(nest.sizes(), {cycles, shapes.threads, /*granule=*/64});
    cycles_ += cycles * static_cast<double>(count);
    tiles_ += grid.tiles();
    parts_.push_back(
        {copy.operand, copy.from.offset, copy.output_offset, count, nest, grid, tiles_});
  }

  static Task task(const std::shared_ptr<const CopyTask>& self) {
    // Small parts are not worth a tile each.
    const std::int64_t together = self->cycles_ > 2 * kShortestTile ? 1 : self->tiles_;
    Task task = {self->tiles_ / together, [=](std::int64_t tile, const StepMemory& memory) {
                   for (std::int64_t i = 0; i < together; ++i) self->run_tile(tile + i, memory);
                 }};
    task.view_offset = self->view_offset();
    if (!self->makes_rows_) return task;
    const std::int64_t all_rows = self->output_[0] * self->output_[1];
    const auto run = [=](Range rows, const StepMemory& memory) {
      for (const Part& part : self->parts_) {
        part.nest.cover(rows.times(part.cells / all_rows),
                        [&](const Box& box) { self->run_box(part, box, memory); });
      }
    };
    task.by_rows = {run, self->cycles_ / static_cast<double>(all_rows), 0, self->reads_rows_};
    return task;
  }

 private:
  struct Part {
    int operand;
    std::int64_t input_offset;
    std::int64_t output_offset;
    std::int64_t cells;
    LoopNest nest;
    Grid grid;
    std::int64_t end_tile;
  };

  std::optional<std::int64_t> view_offset() const {
    const Part& part = parts_.front();
    const bool is_one_stretch =
        part.nest.sizes()[2] == part.cells && part.nest.column_stride(1) == 1;
    if (parts_.size() > 1 || part.operand != 0 || !is_one_stretch) return std::nullopt;
    return part.input_offset * element_size_;
  }

  bool has_every_row(const Shape& shape) const {
    return shape.size() == 4 && shape[0] == output_[0] && shape[1] == output_[1];
  }

  /// Whether each row of the view lies in the same row of the operand.
  bool keeps_rows(const ops::StridedView& view, const Shape& operand) const {
    if (!has_every_row(operand)) return element_count(operand) == 1;
    const Integers strides = strides_of(operand);
    return view.strides == strides && view.offset < strides[1];
  }

  void run_tile(std::int64_t tile, const StepMemory& memory) const {
    const Part& part = parts_.size() == 1
                           ? parts_[0]
                           : *std::ranges::upper_bound(parts_, tile, {}, &Part::end_tile);
    run_box(part, part.grid[tile - (part.end_tile - part.grid.tiles())], memory);
  }

  void run_box(const Part& part, const Box& box, const StepMemory& memory) const {
    const std::byte* input =
        part.operand == Copy::kFiller ? filler_.bytes().data() : memory.inputs[part.operand];
    if (input == nullptr) return;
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

  Tensor filler_;
  std::int64_t element_size_;
  kernels::GatherKernel gather_;
  Shape output_;
  bool makes_rows_;
  bool reads_rows_ = true;
  std::vector<Part> parts_;
  std::int64_t tiles_ = 0;
  double cycles_ = 0;
};

}  // namespace

Task copy_task(const std::vector<Copy>& copies, const Tensor& filler, kernels::InstructionSet set,
               const StepShapes& shapes) {
  const auto task = std::make_shared<CopyTask>(filler, set, shapes);
  for (const Copy& copy : copies) task->add(copy, shapes);
  return CopyTask::task(task);
}

}  // namespace sanderling::cpu
