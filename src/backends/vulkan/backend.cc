#include "backends/vulkan/backend.h"

#include <map>
#include <mutex>

#include "backends/vulkan/vulkan_backend.h"

namespace sanderling::vulkan {
namespace {

/// A device stays open for the rest of the process, with its compiled shaders, unless it is lost.
std::shared_ptr<Pipelines> open_once(const Adapter& adapter) {
  static std::mutex mutex;
  // Never destroyed, since the driver may have gone by the time that statics are.
  static auto* const opened = new std::map<VkPhysicalDevice, std::shared_ptr<Pipelines>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Pipelines>& pipelines = (*opened)[adapter.handle];
  if (!pipelines || pipelines->device()->is_lost())
    pipelines = std::make_shared<Pipelines>(std::make_shared<Device>(shared_api(), adapter));
  return pipelines;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> list;
  for (Adapter& adapter : find_adapters()) list.push_back(std::move(adapter.info));
  return list;
}

std::shared_ptr<const DeviceBackend> open_backend(std::size_t index, const Options& options) {
  const std::vector<Adapter> adapters = find_adapters();
  if (index >= adapters.size()) fail(ErrorCode::kDeviceUnavailable, "it has been unplugged");
  return std::make_shared<VulkanBackend>(open_once(adapters[index]), options);
}

}  // namespace sanderling::vulkan
