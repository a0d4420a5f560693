#pragma once

#include <cstddef>

#include "base/error.h"
#include "base/limits.h"

namespace sanderling::formats {

/// For a reader to call as soon as it has counted a graph's operators, before any is imported.
inline void check_operator_count(std::size_t count) {
  if (count <= kMaxNodes) return;
  fail(ErrorCode::kLimitExceeded, "the graph is above the limit of {} nodes", kMaxNodes);
}

}  // namespace sanderling::formats
