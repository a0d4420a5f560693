/// Where models can run. See LoadOptions::device and docs/gpu.md.
#pragma once

#include <sanderling/error.h>
#include <sanderling/export.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

struct DeviceInfo {
  std::string name;         ///< For LoadOptions::device: "cpu", or one such as "vulkan:0".
  std::string description;  ///< The maker's name for it, or the CPU's instruction set.
  /// "cpu", "discrete", "integrated", "virtual", or "software" for a GPU that the CPU imitates.
  std::string kind;
  std::vector<std::string> precisions;  ///< Those of LoadOptions::precision that it computes in.
  std::int64_t memory_bytes = 0;        ///< Of a GPU.
};

/// The CPU, and then each GPU that can be used. "vulkan" means the first, the strongest kind.
SANDERLING_API std::vector<DeviceInfo> devices();

/// Throws kDeviceUnavailable, and says why, if there is no such device.
SANDERLING_API DeviceInfo find_device(std::string_view name);

}  // namespace sanderling
