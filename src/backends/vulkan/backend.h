/// The Vulkan back end. docs/gpu.md gives its design.
#pragma once

#include <sanderling/devices.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"

namespace sanderling::vulkan {

struct Options {
  bool allows_float16 = false;
  /// The driver's compiled shaders from an earlier process, and where to keep them when they grow.
  Blob stored_pipelines = {};
  std::function<void(std::span<const std::byte>)> store_pipelines = nullptr;
};

/// Never empty: it throws kDeviceUnavailable, and says why, if there is none.
std::vector<DeviceInfo> list_devices();

/// `index` is a place in that list.
std::shared_ptr<const DeviceBackend> open_backend(std::size_t index, const Options& options);

}  // namespace sanderling::vulkan
