#pragma once

#include <atomic>
#include <memory>

#include "backends/vulkan/backend.h"
#include "backends/vulkan/driver/buffer.h"
#include "backends/vulkan/driver/pipelines.h"
#include "backends/vulkan/kernel.h"

namespace sanderling::vulkan {

/// One Model's use of a device.
class VulkanBackend final : public DeviceBackend {
 public:
  VulkanBackend(std::shared_ptr<Pipelines> pipelines, const Options& options);

  std::string name() const override { return device().adapter().info.name; }
  std::string refusal(const Node& node) const override;
  Step lower(const Node& node, Packer& packer, const Stop& stop) const override;
  Task join(Stretch stretch, const Stop& stop) const override;

 private:
  const Device& device() const { return *pipelines_->device(); }

  std::shared_ptr<Pipelines> pipelines_;
  Target target_;
  std::function<void(std::span<const std::byte>)> store_pipelines_;
  mutable std::atomic<std::size_t> stored_count_ = 0;
  mutable WeightStore weights_;
};

}  // namespace sanderling::vulkan
