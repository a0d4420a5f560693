#include "backends/vulkan/driver/buffer.h"

#include <algorithm>
#include <optional>

#include "backends/vulkan/driver/commands.h"
#include "base/checked.h"
#include "base/error.h"

namespace sanderling::vulkan {
namespace {

std::optional<std::uint32_t> find_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                              std::uint32_t allowed, VkMemoryPropertyFlags flags) {
  for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags)
      return type;
  }
  return std::nullopt;
}

/// Vulkan promises a local type and a coherent one for every buffer. Reading is slow unless cached.
std::uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory,
                                 std::uint32_t allowed, DeviceBuffer::Place place) {
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  if (place == DeviceBuffer::Place::kDevice)
    return find_memory_type(memory, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT).value_or(0);
  return find_memory_type(memory, allowed, kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
      .value_or(find_memory_type(memory, allowed, kMapped).value_or(0));
}

}  // namespace

DeviceBuffer::DeviceBuffer(const Device& device, std::int64_t bytes, Place place) : size_(bytes) {
  const Api& api = device.api();
  const std::string doing = fmt::format("allocating {} bytes", bytes);
  const std::int64_t most =
      std::min(device.limits().most_allocation_bytes, device.adapter().info.memory_bytes);
  if (bytes > most)
    fail(ErrorCode::kOutOfMemory, "the device cannot allocate {} bytes, only {}", bytes, most);
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = static_cast<VkDeviceSize>(bytes),
                                   .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                            VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  buffer_ = device.make<VkBuffer>(api.vkCreateBuffer, api.vkDestroyBuffer, info, doing);
  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(device.handle(), handle(), &needs);
  const VkMemoryAllocateInfo allocation = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
      choose_memory_type(device.adapter().memory, needs.memoryTypeBits, place)};
  memory_ = device.make<VkDeviceMemory>(api.vkAllocateMemory, api.vkFreeMemory, allocation, doing);
  device.require(api.vkBindBufferMemory(device.handle(), handle(), memory_.get(), 0), doing);
  if (place == Place::kDevice) return;
  void* mapped = nullptr;
  device.require(api.vkMapMemory(device.handle(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped),
                 doing);
  mapped_ = static_cast<Word*>(mapped);
}

std::int64_t padded_bytes(std::int64_t words) {
  return round_up(std::max<std::int64_t>(words, 1), 4) * std::int64_t{sizeof(Word)};
}

void upload(const Device& device, const BufferRange& range, const Fill& fill, const Stop& stop) {
  const DeviceBuffer staging(device, range.bytes, DeviceBuffer::Place::kHost);
  const std::span words(staging.words(), staging.words(range.bytes));
  std::ranges::fill(words, 0);
  fill(words);
  Commands commands(device.shared_from_this());
  commands.begin_submission();
  commands.add_copy(staging.handle(), range.buffer->handle(), 0, range.offset, range.bytes);
  commands.finish();
  commands.run(stop);
}

BufferRange WeightStore::add(const Device& device, std::int64_t words, const Fill& fill,
                             const Stop& stop) {
  constexpr std::int64_t kFirstBuffer = 256 << 10;
  constexpr std::int64_t kLargestShared = 16 << 20;
  const auto allocate = [&](std::int64_t bytes) {
    return std::make_shared<const DeviceBuffer>(device, bytes, DeviceBuffer::Place::kDevice);
  };
  BufferRange range = {open_.lock(), round_up(used_, device.limits().alignment),
                       padded_bytes(words)};
  if (range.bytes > kLargestShared / 8) {
    range = {allocate(range.bytes), 0, range.bytes};
  } else {
    if (!range.buffer || range.offset + range.bytes > range.buffer->size()) {
      const std::int64_t grown = range.buffer ? 2 * range.buffer->size() : kFirstBuffer;
      range = {allocate(std::clamp(grown, range.bytes, kLargestShared)), 0, range.bytes};
      open_ = range.buffer;
    }
    used_ = range.offset + range.bytes;
  }
  upload(device, range, fill, stop);
  return range;
}

}  // namespace sanderling::vulkan
