#include "backends/vulkan/driver/commands.h"

namespace sanderling::vulkan {
namespace {

constexpr VkPipelineStageFlags kOurStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kOurWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kOurReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Commands::Commands(std::shared_ptr<const Device> device) : device_(std::move(device)) {
  const Api& api = device_->api();
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = device_->adapter().queue_family};
  pool_ = device_->make<VkCommandPool>(api.vkCreateCommandPool, api.vkDestroyCommandPool, pool,
                                       "recording commands");
  for (Owned<VkFence>& fence : fences_) {
    fence = device_->make<VkFence>(api.vkCreateFence, api.vkDestroyFence,
                                   VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                                   "making a fence");
  }
}

void Commands::begin_submission() {
  if (!buffers_.empty()) end_submission();
  const Api& api = device_->api();
  const VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = pool_.get(),
                                            .commandBufferCount = 1};
  device_->require(api.vkAllocateCommandBuffers(device_->handle(), &info, &buffers_.emplace_back()),
                   "recording commands");
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  device_->require(api.vkBeginCommandBuffer(current(), &begin), "recording commands");
}

void Commands::end_submission() const {
  device_->require(device_->api().vkEndCommandBuffer(current()), "recording commands");
}

void Commands::add_barrier() const { add_barrier(kOurStages, kOurReads | kOurWrites); }

void Commands::add_barrier(VkPipelineStageFlags stages, VkAccessFlags access) const {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kOurWrites, access};
  device_->api().vkCmdPipelineBarrier(current(), kOurStages, stages, 0, 1, &barrier, 0, nullptr, 0,
                                      nullptr);
}

void Commands::add_copy(VkBuffer from, VkBuffer to, std::int64_t from_offset,
                        std::int64_t to_offset, std::int64_t bytes) const {
  const VkBufferCopy copy = {static_cast<VkDeviceSize>(from_offset),
                             static_cast<VkDeviceSize>(to_offset),
                             static_cast<VkDeviceSize>(bytes)};
  if (bytes > 0) device_->api().vkCmdCopyBuffer(current(), from, to, 1, &copy);
}

void Commands::finish() {
  add_barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  end_submission();
}

void Commands::run(const Stop& stop) const {
  device_->require_usable();
  const Api& api = device_->api();
  std::size_t submitted = 0;
  std::size_t finished = 0;
  const auto wait = [&] {
    VkFence fence = fences_[finished++ % fences_.size()].get();
    return api.vkWaitForFences(device_->handle(), 1, &fence, VK_TRUE, UINT64_MAX);
  };
  try {
    for (; submitted < buffers_.size(); ++submitted) {
      if (submitted - finished == fences_.size()) device_->require(wait(), "running");
      stop.check();
      VkFence fence = fences_[submitted % fences_.size()].get();
      device_->require(api.vkResetFences(device_->handle(), 1, &fence), "submitting work");
      device_->submit(buffers_[submitted], fence);
    }
    while (finished < submitted) device_->require(wait(), "running");
  } catch (...) {
    while (finished < submitted) wait();
    throw;
  }
}

}  // namespace sanderling::vulkan
