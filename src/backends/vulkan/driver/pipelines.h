#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "backends/vulkan/driver/device.h"
#include "backends/vulkan/shader.h"

namespace sanderling::vulkan {

/// A Device's compiled shaders, which all its Models share. Any thread may use it.
class Pipelines {
 public:
  static constexpr std::uint32_t kPushBytes = 128;  ///< All that Vulkan promises.

  explicit Pipelines(std::shared_ptr<const Device> device);

  const std::shared_ptr<const Device>& device() const { return device_; }
  /// Every shader has these same two.
  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

  /// Compiles it on first use. It lives as long as this object.
  VkPipeline find(const Specialization& wanted);
  std::size_t count();

  /// The driver's cache. It passes over bytes that another device or version gave.
  std::vector<std::byte> save();
  void restore(std::span<const std::byte> saved);

 private:
  Owned<VkPipelineCache> make_cache(std::span<const std::byte> saved) const;
  Owned<VkPipeline> compile(const Specialization& wanted) const;

  std::shared_ptr<const Device> device_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::mutex mutex_;
  Owned<VkPipelineCache> cache_;
  std::map<Specialization, Owned<VkPipeline>> compiled_;
};

}  // namespace sanderling::vulkan
