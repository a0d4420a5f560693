/// Axes, permutations and broadcasting, as operators and passes share them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "graph/dim.h"
#include "graph/op.h"

namespace sanderling::ops {

/// Makes an axis that may count from the back non-negative. Throws if it is outside the rank.
int resolve_axis(std::int64_t axis, int rank);

Permutation inverse(const Permutation& permutation);
bool is_identity(const Permutation& permutation);

/// Element i of the result is `values[permutation[i]]`.
template <typename T>
std::vector<T> permute(const std::vector<T>& values, const Permutation& permutation) {
  std::vector<T> permuted;
  permuted.reserve(permutation.size());
  for (const int axis : permutation) permuted.push_back(values[axis]);
  return permuted;
}

/// The shape that two shapes broadcast to. Rejects those that provably cannot.
Dims broadcast_shapes(const InferContext& context, std::span<const Dim> a, std::span<const Dim> b);
/// The strides that read a dense tensor of `shape` as one broadcast to a rank of `rank`.
Integers broadcast_strides(std::span<const std::int64_t> shape, std::size_t rank);

/// The elements before an axis, along it and after it.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis);
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

/// Walks the indices of a shape in row-major order, and wraps around after the last.
class IndexWalk {
 public:
  explicit IndexWalk(Shape shape) : shape_(std::move(shape)), index_(shape_.size()) {}

  std::int64_t operator[](std::size_t axis) const { return index_[axis]; }
  /// The position of the current index under the given strides.
  std::int64_t offset(const Integers& strides) const;
  void next();

 private:
  Shape shape_;
  Integers index_;
};

}  // namespace sanderling::ops
