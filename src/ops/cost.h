#pragma once

#include <cstdint>
#include <span>

#include "graph/graph.h"

namespace sanderling::ops {

/// The arithmetic that a node does, with a multiply-add as two operations and any elementwise
/// function as one. It is 0 if a size that it needs is not constant, and it saturates.
std::int64_t count_flops(const Node& node, std::span<const Fact* const> inputs, const Type& output);

}  // namespace sanderling::ops
