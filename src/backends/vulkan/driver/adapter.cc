#include "backends/vulkan/driver/adapter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "backends/vulkan/shaders/interface.h"
#include "base/error.h"

namespace sanderling::vulkan {
namespace {

struct Kind {
  VkPhysicalDeviceType type;
  std::string_view name;
  std::int64_t busy_groups;
  std::int64_t submission_work;
};

/// The strongest first. Vulkan tells neither a device's speed nor its number of cores.
constexpr auto kKinds = std::to_array<Kind>({
    {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete", 256, 1 << 30},
    {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated", 64, 1 << 28},
    {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual", 64, 1 << 28},
    {VK_PHYSICAL_DEVICE_TYPE_CPU, "software", 4, 1 << 22},
});

const Kind& kind_of(VkPhysicalDeviceType type) {
  const auto* found = std::ranges::find(kKinds, type, &Kind::type);
  return found == kKinds.end() ? kKinds[2] : *found;
}

Limits read_limits(const Api& api, VkPhysicalDevice handle) {
  constexpr std::uint32_t kLargestWorkgroup = 256;
  // Shaders count words in an int, and some drivers count bytes in one.
  constexpr std::uint32_t kLargestTensor = (1U << 31) - 256;
  constexpr VkDeviceSize kQuadBytes = 16;
  VkPhysicalDeviceSubgroupProperties subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &subgroups};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &allocations};
  api.vkGetPhysicalDeviceProperties2(handle, &all);
  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  const Kind& kind = kind_of(all.properties.deviceType);
  return {.workgroup_size =
              std::bit_floor(std::min({kLargestWorkgroup, limits.maxComputeWorkGroupInvocations,
                                       limits.maxComputeWorkGroupSize[0]})),
          .subgroup_size = subgroups.subgroupSize,
          .shared_bytes = limits.maxComputeSharedMemorySize,
          .most_groups = limits.maxComputeWorkGroupCount[0],
          .most_tensor_bytes = std::min(limits.maxStorageBufferRange, kLargestTensor),
          .most_allocation_bytes = static_cast<std::int64_t>(
              std::min<VkDeviceSize>(allocations.maxMemoryAllocationSize, INT64_MAX)),
          .alignment = static_cast<std::int64_t>(
              std::max(limits.minStorageBufferOffsetAlignment, kQuadBytes)),
          .busy_groups = kind.busy_groups,
          .submission_work = kind.submission_work};
}

bool has_float16(const Api& api, VkPhysicalDevice handle) {
  const auto extensions =
      enumerate<VkExtensionProperties>(api.vkEnumerateDeviceExtensionProperties, handle, nullptr);
  const auto is_float16 = [](const VkExtensionProperties& extension) {
    return std::string_view(extension.extensionName) == VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME;
  };
  if (std::ranges::none_of(extensions, is_float16)) return false;
  VkPhysicalDeviceShaderFloat16Int8Features narrow = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &narrow};
  api.vkGetPhysicalDeviceFeatures2(handle, &features);
  return narrow.shaderFloat16 == VK_TRUE;
}

std::int64_t local_memory_bytes(const VkPhysicalDeviceMemoryProperties& memory) {
  VkDeviceSize largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
  }
  return static_cast<std::int64_t>(largest);
}

/// Adds the device to `adapters`, or returns what it lacks.
std::string consider(const Api& api, VkPhysicalDevice handle, std::vector<Adapter>& adapters) {
  VkPhysicalDeviceProperties properties;
  api.vkGetPhysicalDeviceProperties(handle, &properties);
  const std::string name = properties.deviceName;
  const auto families =
      enumerate<VkQueueFamilyProperties>(api.vkGetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (properties.apiVersion < VK_API_VERSION_1_1) return name + " is older than Vulkan 1.1";
  if (family == families.end()) return name + " cannot run compute shaders";
  if (properties.limits.maxPerStageDescriptorStorageBuffers <= glsl::kTableBinding)
    return fmt::format("{} gives a shader fewer than {} buffers", name, glsl::kTableBinding + 1);
  Adapter& adapter = adapters.emplace_back(
      Adapter{.handle = handle,
              .info = {"", name, std::string(kind_of(properties.deviceType).name), {"f32"}},
              .limits = read_limits(api, handle),
              .queue_family = static_cast<std::uint32_t>(family - families.begin()),
              .timestamp_bits = family->timestampValidBits,
              .tick_nanoseconds = properties.limits.timestampPeriod,
              .has_float16 = has_float16(api, handle)});
  api.vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  adapter.info.memory_bytes = local_memory_bytes(adapter.memory);
  if (adapter.has_float16) adapter.info.precisions.emplace_back("f16");
  return {};
}

}  // namespace

std::vector<Adapter> find_adapters() {
  const Api& api = shared_api();
  std::vector<Adapter> adapters;
  std::string lack = "Vulkan's drivers find no GPU";
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(api.vkEnumeratePhysicalDevices, api.instance))
    lack = consider(api, handle, adapters);
  if (adapters.empty()) fail(ErrorCode::kDeviceUnavailable, "{}", lack);
  std::ranges::stable_sort(adapters, {}, [](const Adapter& adapter) {
    return std::ranges::find(kKinds, adapter.info.kind, &Kind::name);
  });
  for (std::size_t index = 0; index < adapters.size(); ++index)
    adapters[index].info.name = fmt::format("vulkan:{}", index);
  return adapters;
}

}  // namespace sanderling::vulkan
