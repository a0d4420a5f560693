// Takes the place of the whole back end when SANDERLING_VULKAN is off.
#include "backends/vulkan/backend.h"
#include "base/error.h"

namespace sanderling::vulkan {

std::vector<DeviceInfo> list_devices() {
  fail(ErrorCode::kDeviceUnavailable, "this build of Sanderling leaves Vulkan out");
}

std::shared_ptr<const DeviceBackend> open_backend(std::size_t /*index*/,
                                                  const Options& /*options*/) {
  fail(ErrorCode::kInternal, "a device is opened that was never listed");
}

}  // namespace sanderling::vulkan
