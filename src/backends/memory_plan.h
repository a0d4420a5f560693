#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sanderling {

/// Memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
  std::int64_t bytes;
  int first;
  int last;
};

struct MemoryPlan {
  std::vector<std::int64_t> offsets;  ///< One for each lifetime, on cache lines.
  std::int64_t bytes = 0;
};

/// Places lifetimes, which are sorted by `first`, in one arena so that no two in use overlap. Each
/// takes the smallest free block that fits, in time n log n.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes);

}  // namespace sanderling
