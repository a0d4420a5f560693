#include "gpu.h"

#include <gmock/gmock.h>

#include <cmath>

#include "backends/cpu/backend.h"
#include "ops/build.h"
#include "runtime/plan_report.h"

namespace sanderling::test {
namespace {

constexpr std::uint32_t kSmallWorkgroup = 128;
constexpr std::uint32_t kSmallSharedBytes = 16384;
constexpr std::uint32_t kSmallGroupCount = 5;
constexpr std::uint32_t kSmallAlignment = 256;

void checked_dispatch(VkCommandBuffer commands, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  EXPECT_LE(std::max({x, y, z}), kSmallGroupCount);
  vulkan::shared_api().vkCmdDispatch(commands, x, y, z);
}

void checked_descriptors(VkDevice device, std::uint32_t count, const VkWriteDescriptorSet* writes,
                         std::uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  for (const VkWriteDescriptorSet& write : std::span(writes, count))
    EXPECT_EQ(write.pBufferInfo->offset % kSmallAlignment, 0);
  vulkan::shared_api().vkUpdateDescriptorSets(device, count, writes, copy_count, copies);
}

VkResult checked_pipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                           const VkComputePipelineCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  EXPECT_LE(*static_cast<const std::uint32_t*>(info->stage.pSpecializationInfo->pData),
            kSmallWorkgroup);
  return vulkan::shared_api().vkCreateComputePipelines(device, cache, count, info, allocator,
                                                       pipelines);
}

void make_small(vulkan::Api& api, vulkan::Limits& limits) {
  limits.workgroup_size = kSmallWorkgroup;
  limits.subgroup_size = 64;
  limits.shared_bytes = kSmallSharedBytes;
  limits.most_groups = kSmallGroupCount;
  limits.alignment = kSmallAlignment;
  limits.busy_groups = 64;
  api.vkCmdDispatch = checked_dispatch;
  api.vkUpdateDescriptorSets = checked_descriptors;
  api.vkCreateComputePipelines = checked_pipelines;
}

testing::AssertionResult agrees(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != DType::kFloat32 || actual.shape() != expected.shape())
    return close(actual, expected);
  const std::vector<double> ours = numbers(actual);
  const std::vector<double> theirs = numbers(expected);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const double allowed = tolerance * std::max(1.0, std::abs(theirs[i]));
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    if (std::isfinite(theirs[i]) && std::abs(ours[i] - theirs[i]) <= allowed) continue;
    return testing::AssertionFailure() << "element " << i << " of " << to_string(actual.shape())
                                       << " is " << ours[i] << ", not " << theirs[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace

std::shared_ptr<vulkan::Pipelines> open_gpu(
    const std::function<void(vulkan::Api& api, vulkan::Limits& limits)>& alter) {
  vulkan::Api api = vulkan::shared_api();
  vulkan::Adapter adapter = vulkan::find_adapters().front();
  if (alter) alter(api, adapter.limits);
  return std::make_shared<vulkan::Pipelines>(std::make_shared<vulkan::Device>(api, adapter));
}

Program lower_for_gpu(const Graph& graph, const std::shared_ptr<vulkan::Pipelines>& gpu,
                      const vulkan::Options& options) {
  Packer packer;
  const cpu::CpuBackend host({});
  const auto device = std::make_shared<vulkan::VulkanBackend>(gpu, options);
  return compile(clone(graph), {host, device, {.offload_small = true}}, packer, Stop());
}

const std::shared_ptr<vulkan::Pipelines>& shared_gpu(GpuSize size) {
  // Never destroyed, since the driver may have gone by the time that statics are.
  static const auto* const gpus = new std::array{open_gpu(), open_gpu(make_small)};
  return (*gpus)[size == GpuSize::kReal ? 0 : 1];
}

Value* ShaderCase::list(const Integers& values) { return ops::integers(builder(), values); }

Shape ShaderCase::shape() {
  Shape sizes(between(1, 3));
  for (std::int64_t& size : sizes) size = awkward_size(sizes.size() == 1 ? 700 : 20);
  for (std::int64_t more = pick({0, 0, 1, 4}); more > 0; --more) sizes.push_back(between(1, 2));
  return sizes;
}

void ShaderCase::expect_shader(Value* result, std::string_view kernel, double tolerance,
                               const vulkan::Options& options) {
  builder().output(result);
  const Graph& graph = builder().graph();
  const Program program = lower_for_gpu(graph, shared_gpu(size_), options);
  const PlanStep step = report_steps(program, {}).back();
  ASSERT_TRUE(program.instructions.back().placement.runs_on_device()) << step.reason;
  ASSERT_THAT(step.kernel, testing::StartsWith(std::string(kernel)));
  ASSERT_TRUE(agrees(run_program(program, inputs()).front(), run_reference(graph, inputs()).front(),
                     tolerance))
      << step.kernel;
}

void for_each_case(int seeds, const std::function<void(ShaderCase&)>& check) {
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    ShaderCase shader_case(seed);
    check(shader_case);
  }
}

}  // namespace sanderling::test
