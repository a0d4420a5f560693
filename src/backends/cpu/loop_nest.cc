#include "backends/cpu/loop_nest.h"

#include <algorithm>

namespace sanderling::cpu {

LoopNest::LoopNest(const Shape& shape, const std::vector<Integers>& strides) {
  const Axis unit = {1, Integers(strides.size())};
  for (std::size_t index = shape.size(); index-- > 0;) {
    if (shape[index] == 1) continue;
    Axis axis = {shape[index], {}};
    for (const Integers& operand : strides) axis.strides.push_back(operand[index]);
    if (axes_.empty() && axis.strides[0] != 1) axes_.push_back(unit);
    const auto continues = [&](std::int64_t outer, std::int64_t inner) {
      return outer == inner * axes_.back().size;
    };
    if (!axes_.empty() && std::ranges::equal(axis.strides, axes_.back().strides, continues)) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(std::move(axis));
    }
  }
  if (axes_.size() < 2) axes_.resize(2, unit);
}

bool LoopNest::take_rows_along(int operand) {
  const auto adjacent = std::find_if(axes_.begin() + 1, axes_.end(),
                                     [&](const Axis& axis) { return axis.strides[operand] == 1; });
  if (adjacent == axes_.end() || adjacent == axes_.begin() + 1) return false;
  std::rotate(axes_.begin() + 1, adjacent, adjacent + 1);
  return true;
}

std::array<std::int64_t, 3> LoopNest::sizes() const {
  std::int64_t planes = 1;
  for (std::size_t axis = 2; axis < axes_.size(); ++axis) planes *= axes_[axis].size;
  return {planes, axes_[1].size, axes_[0].size};
}

std::int64_t LoopNest::offset(int operand, std::int64_t plane, const Box& box) const {
  std::int64_t offset =
      box.rows.first * row_stride(operand) + box.columns.first * column_stride(operand);
  for (std::size_t axis = 2; plane > 0; ++axis) {
    offset += plane % axes_[axis].size * axes_[axis].strides[operand];
    plane /= axes_[axis].size;
  }
  return offset;
}

}  // namespace sanderling::cpu
