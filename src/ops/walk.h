/// Visiting a tensor's elements in another order, without touching the heap.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/limits.h"

namespace sanderling::ops {

/// Steps through nested strided axes, and wraps around after the last element.
class StridedWalk {
 public:
  /// Reads a dense tensor of `shape` as one broadcast to `result`, in row-major order.
  static StridedWalk broadcasting(std::span<const std::int64_t> shape,
                                  std::span<const std::int64_t> result) {
    StridedWalk walk;
    std::int64_t stride = 1;
    for (std::size_t back = 1; back <= result.size(); ++back) {
      const std::int64_t size = back <= shape.size() ? shape[shape.size() - back] : 1;
      walk.add_outer_axis(result[result.size() - back], size == 1 ? 0 : stride);
      stride *= size;
    }
    return walk;
  }

  /// Adds an axis around those so far. There may be kMaxRank in all.
  void add_outer_axis(std::int64_t size, std::int64_t stride) {
    if (size != 1) axes_[rank_++] = {size, stride, 0};
  }

  /// The position of the current element, before moving on to the next.
  std::int64_t next() {
    const std::int64_t current = position_;
    for (Axis& axis : std::span(axes_).first(rank_)) {
      position_ += axis.stride;
      if (++axis.index < axis.size) break;
      position_ -= axis.stride * axis.size;
      axis.index = 0;
    }
    return current;
  }

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t index;
  };

  std::array<Axis, kMaxRank> axes_ = {};  // The innermost comes first.
  std::size_t rank_ = 0;
  std::int64_t position_ = 0;
};

}  // namespace sanderling::ops
