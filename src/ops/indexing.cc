#include "ops/indexing.h"

#include <algorithm>

#include "graph/infer.h"

namespace sanderling::ops {

int resolve_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::kWrongShape, "axis {} is outside a tensor of rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Permutation inverse(const Permutation& permutation) {
  Permutation inverted(permutation.size());
  for (int axis = 0; axis < std::ssize(permutation); ++axis) inverted[permutation[axis]] = axis;
  return inverted;
}

bool is_identity(const Permutation& permutation) { return std::ranges::is_sorted(permutation); }

Dims broadcast_shapes(const InferContext& context, std::span<const Dim> a, std::span<const Dim> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Dims shape(a.begin(), a.end());
  const std::size_t leading = a.size() - b.size();
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    Dim& size = shape[leading + axis];
    context.require(size == 1 || b[axis] == 1 || !provably_differ(size, b[axis]),
                    "the shapes do not broadcast");
    size = broadcast(size, b[axis]);
  }
  return shape;
}

Integers broadcast_strides(std::span<const std::int64_t> shape, std::size_t rank) {
  Integers strides = strides_of(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

AxisSplit::AxisSplit(const Shape& shape, int axis)
    : outer(element_count(std::span(shape).first(axis))),
      length(shape[axis]),
      inner(element_count(std::span(shape).subspan(axis + 1))) {}

std::int64_t IndexWalk::offset(const Integers& strides) const {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < index_.size(); ++axis) offset += index_[axis] * strides[axis];
  return offset;
}

void IndexWalk::next() {
  for (std::size_t axis = index_.size(); axis-- > 0;) {
    if (++index_[axis] < shape_[axis]) return;
    index_[axis] = 0;
  }
}

}  // namespace sanderling::ops
