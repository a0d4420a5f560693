#pragma once

#include <cstdint>

namespace sanderling::vulkan {

/// What a device reports that it can do, and how work is cut for it.
struct Limits {
  std::int64_t workgroup_size;  ///< The one that shaders use: a power of two, up to 256.
  std::int64_t subgroup_size;
  std::int64_t shared_bytes;
  std::int64_t most_groups;  ///< In one dispatch.
  std::int64_t most_tensor_bytes;
  std::int64_t most_allocation_bytes;
  std::int64_t alignment;  ///< Of a tensor in a buffer.
  /// How many workgroups keep it busy. A product with fewer tiles shares out its depth too.
  std::int64_t busy_groups;
  /// Multiply-adds in one submission: a few milliseconds on a slow device of its kind.
  std::int64_t submission_work;
};

}  // namespace sanderling::vulkan
