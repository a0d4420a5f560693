#include "backends/vulkan/driver/pipelines.h"

#include <array>

#include "backends/vulkan/shaders/interface.h"

namespace sanderling::vulkan {

Pipelines::Pipelines(std::shared_ptr<const Device> device)
    : device_(std::move(device)), cache_(make_cache({})) {
  const Api& api = device_->api();
  std::array<VkDescriptorSetLayoutBinding, glsl::kTableBinding + 1> bindings{};
  for (std::uint32_t index = 0; index < bindings.size(); ++index)
    bindings[index] = {index, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = bindings.size(),
      .pBindings = bindings.data()};
  set_layout_ = device_->make<VkDescriptorSetLayout>(
      api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout, set, "preparing shaders");
  VkDescriptorSetLayout only_set = set_layout();
  const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushBytes};
  const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = &only_set,
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &push};
  layout_ = device_->make<VkPipelineLayout>(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout,
                                            layout, "preparing shaders");
}

VkPipeline Pipelines::find(const Specialization& wanted) {
  const std::lock_guard lock(mutex_);
  auto found = compiled_.find(wanted);
  if (found == compiled_.end()) found = compiled_.emplace(wanted, compile(wanted)).first;
  return found->second.get();
}

std::size_t Pipelines::count() {
  const std::lock_guard lock(mutex_);
  return compiled_.size();
}

std::vector<std::byte> Pipelines::save() {
  const std::lock_guard lock(mutex_);
  std::size_t size = 0;
  const auto read = [&](void* data) {
    device_->require(
        device_->api().vkGetPipelineCacheData(device_->handle(), cache_.get(), &size, data),
        "saving shaders");
  };
  read(nullptr);
  std::vector<std::byte> bytes(size);
  read(bytes.data());
  bytes.resize(size);
  return bytes;
}

void Pipelines::restore(std::span<const std::byte> saved) {
  const Owned<VkPipelineCache> restored = make_cache(saved);
  VkPipelineCache source = restored.get();
  const std::lock_guard lock(mutex_);
  device_->require(
      device_->api().vkMergePipelineCaches(device_->handle(), cache_.get(), 1, &source),
      "restoring shaders");
}

Owned<VkPipelineCache> Pipelines::make_cache(std::span<const std::byte> saved) const {
  const Api& api = device_->api();
  const VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                          .initialDataSize = saved.size(),
                                          .pInitialData = saved.data()};
  return device_->make<VkPipelineCache>(api.vkCreatePipelineCache, api.vkDestroyPipelineCache, info,
                                        "preparing shaders");
}

Owned<VkPipeline> Pipelines::compile(const Specialization& wanted) const {
  const Api& api = device_->api();
  const std::span<const std::uint32_t> code = spirv_of(wanted.shader);
  const VkShaderModuleCreateInfo source = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = code.size_bytes(),
                                           .pCode = code.data()};
  const auto module = device_->make<VkShaderModule>(
      api.vkCreateShaderModule, api.vkDestroyShaderModule, source, "compiling a shader");
  constexpr std::uint32_t kSize = sizeof(std::uint32_t);
  std::vector<VkSpecializationMapEntry> entries(wanted.constants.size());
  for (std::uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, id * kSize, kSize};
  const VkSpecializationInfo constants = {static_cast<std::uint32_t>(entries.size()),
                                          entries.data(), entries.size() * kSize,
                                          wanted.constants.data()};
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout()};
  VkPipeline pipeline = VK_NULL_HANDLE;
  device_->require(
      api.vkCreateComputePipelines(device_->handle(), cache_.get(), 1, &info, nullptr, &pipeline),
      "compiling a shader");
  return device_->own(pipeline, api.vkDestroyPipeline);
}

}  // namespace sanderling::vulkan
