#pragma once

#include <memory>

#include "backends/vulkan/driver/buffer.h"
#include "base/memory_budget.h"

namespace sanderling::vulkan {

/// The buffers that all of one Session's stretches take turns in. They count toward its limit.
class SessionMemory {
 public:
  /// Those in `slot`, which are replaced if they are too small. See StepMemory::device_memory.
  static std::shared_ptr<const SessionMemory> reserve(std::shared_ptr<void>& slot,
                                                      const Device& device,
                                                      std::int64_t arena_bytes,
                                                      std::int64_t staging_bytes);

  SessionMemory(const Device& device, std::int64_t arena_bytes, std::int64_t staging_bytes);

 private:
  std::shared_ptr<void> charge_;

 public:
  const DeviceBuffer arena;
  const DeviceBuffer staging;
};

}  // namespace sanderling::vulkan
