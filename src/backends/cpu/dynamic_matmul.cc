// Float matrix product of two run-time operands. Each tile packs the panels that it uses.
#include <algorithm>
#include <cstring>

#include "backends/cpu/encodings.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/panels.h"
#include "backends/cpu/tile_epilogue.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "ops/indexing.h"
#include "ops/matmul.h"

namespace sanderling::cpu {
namespace {

constexpr std::int64_t kFloat = sizeof(float);

struct Settings {
  kernels::GemmKernels gemm;
  kernels::GatherKernel gather;
  TileEpilogue epilogue;
  bool transpose_b;
  bool has_bias;
};

class DynamicMatMul {
 public:
  DynamicMatMul(Settings settings, const StepShapes& shapes)
      : settings_(std::move(settings)),
        output_(shapes.output()),
        rows_(output_[output_.size() - 2]),
        columns_(output_.back()),
        depth_(shapes.input(0).back()),
        strides_{ops::broadcast_strides(shapes.input(0), output_.size()),
                 ops::broadcast_strides(shapes.input(1), output_.size())},
        panels_(cut_into_panels(columns_, settings_.gemm)),
        grid_({element_count(output_) / rows_ / columns_, std::ssize(panels_), rows_},
              {static_cast<double>(depth_ + 8) * settings_.gemm.usual_panel / 2, shapes.threads,
               /*granule=*/12}),
        panel_bytes_((depth_ + 1) * settings_.gemm.widest_panel * settings_.gemm.lanes * kFloat) {}

  Task task() const { return {grid_.tiles(), *this, panel_bytes_ + grid_.most_columns() * 8}; }

  /// The grid's planes are matrices, its rows are panels, and its columns are rows of the result.
  void operator()(std::int64_t tile, const StepMemory& memory) const {
    const Box box = grid_[tile];
    const std::span rows(reinterpret_cast<const std::byte**>(memory.scratch + panel_bytes_),
                         box.columns.count);
    for (std::int64_t matrix = box.planes.first; matrix < box.planes.end(); ++matrix) {
      const std::byte* a = matrix_of(memory, 0, matrix);
      for (std::int64_t row = 0; row < box.columns.count; ++row) {
        rows[row] = a + (box.columns.first + row) * depth_ * kFloat;
      }
      for (const Range& panel : std::span(panels_).subspan(box.rows.first, box.rows.count)) {
        pack(memory, matrix_of(memory, 1, matrix), panel);
        multiply(memory, rows, (matrix * rows_ + box.columns.first) * columns_ + panel.first,
                 panel.count);
      }
    }
  }

 private:
  const std::byte* matrix_of(const StepMemory& memory, int operand, std::int64_t matrix) const {
    std::int64_t offset = 0;
    for (std::size_t axis = output_.size() - 2; axis-- > 0; matrix /= output_[axis]) {
      offset += matrix % output_[axis] * strides_[operand][axis];
    }
    return memory.inputs[operand] + offset * kFloat;
  }

  void pack(const StepMemory& memory, const std::byte* b, Range panel) const {
    const std::int64_t width = round_up(panel.count, settings_.gemm.lanes);
    std::memset(memory.scratch, 0, (width == panel.count ? 1 : depth_ + 1) * width * kFloat);
    if (settings_.has_bias) {
      std::memcpy(memory.scratch, memory.input<float>(2) + panel.first, panel.count * kFloat);
    }
    const std::int64_t depth_stride = settings_.transpose_b ? 1 : columns_;
    const std::int64_t column_stride = settings_.transpose_b ? depth_ : 1;
    settings_.gather({b + panel.first * column_stride * kFloat,
                      depth_stride,
                      column_stride,
                      memory.scratch + width * kFloat,
                      width,
                      {depth_, panel.count}});
  }

  void multiply(const StepMemory& memory, std::span<const std::byte*> rows, std::int64_t offset,
                std::int64_t columns) const {
    constexpr std::array<std::int64_t, 1> kOneSegment = {0};
    const TileEpilogue& epilogue = settings_.epilogue;
    settings_.gemm.multiply[divide_up(columns, settings_.gemm.lanes) - 1](
        {rows, kOneSegment, depth_, memory.scratch, columns, memory.output + offset * kFloat,
         columns_, epilogue.residual(memory, offset), epilogue.range()});
    epilogue.finish(memory, offset, {std::ssize(rows), columns}, columns_);
  }

  Settings settings_;
  Shape output_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t depth_;
  std::array<Integers, 2> strides_;
  std::vector<Range> panels_;
  Grid grid_;
  std::int64_t panel_bytes_;
};

}  // namespace

Step lower_dynamic_matmul(const Node& node, const Target& target) {
  const ops::MatMul& op = *node.op.as<ops::MatMul>();
  const auto is_float_or_absent = [](const Value* x) { return !x || is_float32(x->encoding()); };
  const std::optional<TileEpilogue> epilogue =
      TileEpilogue::of(node, op.epilogue, target.set, true);
  if (!epilogue || !std::ranges::all_of(node.inputs, is_float_or_absent)) return {};
  const Settings settings = {kernels::float_gemm(target.set),
                             kernels::copy_kernels(target.set).gather(kFloat), *epilogue,
                             op.transpose_b, node.input(2) != nullptr};
  return {"matmul_f32" + epilogue->name(),
          [settings](const StepShapes& shapes) -> std::optional<Task> {
            if (shapes.input(0).back() == 0) return std::nullopt;
            return DynamicMatMul(settings, shapes).task();
          }};
}

}  // namespace sanderling::cpu
