#include "backends/vulkan/driver/api.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>

#include "base/error.h"

namespace sanderling::vulkan {
namespace {

std::atomic<pid_t> opening_process = 0;

template <typename Function>
Function find_function(PFN_vkGetInstanceProcAddr find, VkInstance instance, const char* name) {
  const PFN_vkVoidFunction function = find(instance, name);
  if (!function) fail(ErrorCode::kDeviceUnavailable, "Vulkan's loader is older than 1.1");
  return reinterpret_cast<Function>(function);
}

VkInstance create_instance(PFN_vkGetInstanceProcAddr find) {
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "Sanderling",
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = find_function<PFN_vkCreateInstance>(find, nullptr, "vkCreateInstance")(
      &info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    fail(ErrorCode::kDeviceUnavailable, "no driver for Vulkan 1.1 is installed");
  check(result, "starting Vulkan");
  return instance;
}

Api open_loader() {
  void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      library ? dlsym(library, "vkGetInstanceProcAddr") : nullptr);
  if (!find) {
    fail(ErrorCode::kDeviceUnavailable, "Vulkan's loader cannot be opened ({})",
         std::string_view(dlerror()));  // NOLINT(concurrency-mt-unsafe)
  }
  Api api = {create_instance(find)};
#define SANDERLING_FIND(name) api.name = find_function<PFN_##name>(find, api.instance, #name);
  SANDERLING_VULKAN_FUNCTIONS(SANDERLING_FIND)
#undef SANDERLING_FIND
  opening_process = getpid();
  return api;
}

}  // namespace

const Api& shared_api() {
  static const Api api = open_loader();
  if (was_forked()) {
    fail(ErrorCode::kDeviceUnavailable,
         "Vulkan was opened before this process was forked; spawn the process instead");
  }
  return api;
}

bool was_forked() { return opening_process != getpid(); }

void check(VkResult result, std::string_view doing) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      fail(ErrorCode::kOutOfMemory, "the driver ran out of memory while {}", doing);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
      fail(ErrorCode::kOutOfMemory, "the device ran out of memory while {}", doing);
    case VK_ERROR_DEVICE_LOST:
      fail(ErrorCode::kDeviceLost, "the device was lost while {}; load the model again", doing);
    default:
      fail(ErrorCode::kDeviceUnavailable, "the driver gave VkResult {} while {}",
           static_cast<int>(result), doing);
  }
}

}  // namespace sanderling::vulkan
