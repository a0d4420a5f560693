#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/grid.h"
#include "base/tensor.h"

namespace sanderling::cpu {

/// A loop over a shape by several operands' strides, reduced to planes of rows of columns. Axes
/// that every operand walks as one are merged. Operand 0 is the output, whose columns are adjacent.
class LoopNest {
 public:
  /// The shape is not empty.
  LoopNest(const Shape& shape, const std::vector<Integers>& strides);

  /// Makes the rows the axis along which an operand is adjacent, if there is one. It lets a
  /// transpose use all of each cache line that it reads. Returns whether cells changed order.
  bool take_rows_along(int operand);

  std::array<std::int64_t, 3> sizes() const;
  std::int64_t row_stride(int operand) const { return axes_[1].strides[operand]; }
  std::int64_t column_stride(int operand) const { return axes_[0].strides[operand]; }
  /// Where the operand has the first cell that the box takes from a plane.
  std::int64_t offset(int operand, std::int64_t plane, const Box& box) const;

  /// Calls `visit(box)` for boxes that together hold this stretch of cells.
  template <typename Visit>
  void cover(Range cells, const Visit& visit) const {
    const std::int64_t width = axes_[0].size;
    const std::int64_t height = axes_[1].size;
    while (cells.count > 0) {
      const std::int64_t line = cells.first / width;
      const std::int64_t column = cells.first % width;
      Box box = {
          {line / height, 1}, {line % height, 1}, {column, std::min(width - column, cells.count)}};
      if (box.columns.count == width)
        box.rows.count = std::min(cells.count / width, height - box.rows.first);
      visit(box);
      const std::int64_t done = box.rows.count * box.columns.count;
      cells = {cells.first + done, cells.count - done};
    }
  }

 private:
  struct Axis {
    std::int64_t size;
    Integers strides;
  };
  std::vector<Axis> axes_;  // The innermost first; at least two.
};

}  // namespace sanderling::cpu
