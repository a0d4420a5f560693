#pragma once

#include <sanderling/devices.h>

#include <vector>

#include "backends/vulkan/driver/api.h"
#include "backends/vulkan/limits.h"

namespace sanderling::vulkan {

/// A GPU that can run our shaders, before it is opened.
struct Adapter {
  VkPhysicalDevice handle;
  DeviceInfo info;
  Limits limits;
  VkPhysicalDeviceMemoryProperties memory;
  std::uint32_t queue_family;
  std::uint32_t timestamp_bits;  ///< 0 if it has no clock.
  double tick_nanoseconds;
  bool has_float16;
};

/// The strongest kind comes first. Throws kDeviceUnavailable, and says why, if there is none.
std::vector<Adapter> find_adapters();

}  // namespace sanderling::vulkan
