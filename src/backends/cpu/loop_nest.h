#pragma once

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
  /// transpose use all of each cache line that it reads.
  void take_rows_along(int operand);

  std::array<std::int64_t, 3> sizes() const;
  std::int64_t row_stride(int operand) const { return axes_[1].strides[operand]; }
  std::int64_t column_stride(int operand) const { return axes_[0].strides[operand]; }
  /// Where the operand has the first cell that the box takes from a plane.
  std::int64_t offset(int operand, std::int64_t plane, const Box& box) const;

 private:
  struct Axis {
    std::int64_t size;
    Integers strides;
  };
  std::vector<Axis> axes_;  // The innermost first; at least two.
};

}  // namespace sanderling::cpu
