#pragma once

#include <sanderling/model.h>

#include <cstdint>

#include "graph/builder.h"

namespace sanderling::test {

/// Adds a loop that takes 1 from a float until it is 0, and so never ends for 0.5.
Value* count_down(Builder& builder, Value* start);

/// Has two variables of float32[size]: "total", which an initialiser fills with 10, and "last",
/// which starts unassigned. Its signatures are:
///
///     add(x0, x1) -> y0, y1   total += x0; last = x0; counts down from x1; gives total and 0
///     last() -> y0
///     save(x0), restore(x0)   of total, at the path x0
Model accumulator(std::int64_t size, const LoadOptions& options = {}, std::uint8_t file = 0);

}  // namespace sanderling::test
