#include "backends/vulkan/driver/device.h"

#include "base/error.h"

namespace sanderling::vulkan {

Device::Device(const Api& api, Adapter adapter) : api_(api), adapter_(std::move(adapter)) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter_.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue};
  const char* const extension = VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME;
  const VkPhysicalDeviceShaderFloat16Int8Features narrow = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
      .shaderFloat16 = VK_TRUE};
  if (adapter_.has_float16) {
    info.pNext = &narrow;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &extension;
  }
  check(api_.vkCreateDevice(adapter_.handle, &info, nullptr, &handle_), "opening the device");
  api_.vkGetDeviceQueue(handle_, adapter_.queue_family, 0, &queue_);
}

Device::~Device() {
  if (!was_forked()) api_.vkDestroyDevice(handle_, nullptr);
}

void Device::require_usable() const {
  shared_api();
  if (is_lost_) fail(ErrorCode::kDeviceLost, "the device has been lost; load the model again");
}

void Device::require(VkResult result, std::string_view doing) const {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  check(result, doing);
}

void Device::submit(VkCommandBuffer commands, VkFence fence) const {
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands};
  const std::lock_guard lock(queue_mutex_);
  require(api_.vkQueueSubmit(queue_, 1, &info, fence), "submitting work");
}

}  // namespace sanderling::vulkan
