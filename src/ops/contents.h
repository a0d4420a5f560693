/// Following symbolic contents through operators that broadcast.
#pragma once

#include <optional>

#include "graph/type.h"
#include "ops/walk.h"

namespace sanderling::ops {

/// The contents of x broadcast to `shape`, if it has any and the result is small.
inline std::optional<Dims> broadcast_contents(const Fact& x, const Dims& shape) {
  if (!x.contents || !all_constant(shape)) return std::nullopt;
  const Shape result = to_shape(shape);
  const std::int64_t count = element_count(result);
  if (count > kSmallTensor) return std::nullopt;
  StridedWalk walk = StridedWalk::broadcasting(to_shape(x.type.shape), result);
  Dims contents(count);
  for (Dim& element : contents) element = (*x.contents)[walk.next()];
  return contents;
}

/// Whether it is a sentinel such as "to the end", whose arithmetic with a size could wrap around.
inline bool is_sentinel(const Dim& dim) {
  constexpr std::int64_t kLargestSize = 1 << 24;
  return dim.is_constant() && (dim.value() > kLargestSize || dim.value() < -kLargestSize);
}

}  // namespace sanderling::ops
