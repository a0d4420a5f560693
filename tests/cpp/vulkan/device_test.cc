// What a run does to the device, and what it does when the device fails.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "gpu.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "runtime/executor.h"

namespace sanderling::test {
namespace {

/// Counts the driver's calls, and makes some of them fail.
struct Spy {
  int submissions = 0;
  int waits = 0;
  int recordings = 0;
  int allocations = 0;
  std::size_t restored_bytes = 0;
  std::function<VkResult()> on_submit = nullptr;
  bool is_full = false;
};
Spy spy;

VkResult spied_submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* info, VkFence fence) {
  if (const VkResult result = spy.on_submit ? spy.on_submit() : VK_SUCCESS) return result;
  ++spy.submissions;
  return vulkan::shared_api().vkQueueSubmit(queue, count, info, fence);
}

VkResult spied_wait(VkDevice device, std::uint32_t count, const VkFence* fences, VkBool32 all,
                    std::uint64_t timeout) {
  ++spy.waits;
  return vulkan::shared_api().vkWaitForFences(device, count, fences, all, timeout);
}

VkResult spied_begin(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  ++spy.recordings;
  return vulkan::shared_api().vkBeginCommandBuffer(commands, info);
}

VkResult spied_allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  if (spy.is_full) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  ++spy.allocations;
  return vulkan::shared_api().vkAllocateMemory(device, info, allocator, memory);
}

VkResult spied_cache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                     const VkAllocationCallbacks* allocator, VkPipelineCache* cache) {
  spy.restored_bytes += info->initialDataSize;
  return vulkan::shared_api().vkCreatePipelineCache(device, info, allocator, cache);
}

void watch_driver(vulkan::Api& api, vulkan::Limits& limits) {
  spy = {};
  api.vkQueueSubmit = spied_submit;
  api.vkWaitForFences = spied_wait;
  api.vkBeginCommandBuffer = spied_begin;
  api.vkAllocateMemory = spied_allocate;
  api.vkCreatePipelineCache = spied_cache;
  limits.busy_groups = 1;
  limits.submission_work = 1;
  limits.most_tensor_bytes = 1 << 20;
}

/// One product, with any number of rows. Each workgroup is a submission.
class GpuRun : public testing::Test {
 protected:
  static constexpr std::int64_t kRows = 2000;

  GpuRun() {
    Builder builder(*graph_);
    Value* x = builder.input({}, {-1, 8});
    builder.output(builder.add(ops::MatMul{},
                               {x, builder.constant(random_.tensor(DType::kFloat32, {8, 20}))}));
    program_ = lower_for_gpu(*graph_, open_gpu(watch_driver));
    executor_.emplace(program_, Environment{{&pool_, 1}, &memory_});
  }

  void expect_right(std::int64_t rows = kRows, const Stop& stop = Stop()) {
    const std::vector inputs = {random_.tensor(DType::kFloat32, {rows, 8})};
    EXPECT_TRUE(close(executor_->run(inputs, stop)[0], run_reference(*graph_, inputs)[0], 1e-5));
  }

  std::optional<ErrorCode> failure(std::int64_t rows = kRows, const Stop& stop = Stop()) {
    try {
      expect_right(rows, stop);
    } catch (const Error& error) {
      EXPECT_EQ(spy.waits, spy.submissions) << "work was left running";
      return error.code();
    }
    return std::nullopt;
  }

 private:
  Random random_{1};
  std::shared_ptr<Graph> graph_ = new_graph();
  Program program_;
  ThreadPool pool_{1};
  WorkingMemory memory_;
  std::optional<Executor> executor_;
};

TEST_F(GpuRun, RecordsAndAllocatesOnceForEachShape) {
  expect_right(kRows);
  expect_right(7);
  spy = {};
  for (const std::int64_t rows : {kRows, std::int64_t{7}, kRows}) expect_right(rows);
  EXPECT_EQ(spy.recordings, 0);
  EXPECT_EQ(spy.allocations, 0);
  EXPECT_GT(spy.submissions, 0);
}

TEST_F(GpuRun, SmallerShapesTakeNoFurtherAllocation) {
  expect_right(kRows);
  spy = {};
  for (const std::int64_t rows : {7, 8, 300}) expect_right(rows);
  EXPECT_EQ(spy.allocations, 0);
}

TEST_F(GpuRun, OlderShapesStillWorkOnceItsMemoryHasGrown) {
  for (const std::int64_t rows : {7, 300, 7, 2000, 300, 7}) expect_right(rows);
}

TEST_F(GpuRun, StopsInsideOneOperatorAndTheNextRunIsRight) {
  expect_right();
  spy = {};
  expect_right();
  ASSERT_GT(spy.submissions, 10);
  CancelToken token;
  spy = {.on_submit = [&] {
    if (spy.submissions == 2) token.cancel();
    return VK_SUCCESS;
  }};
  EXPECT_EQ(failure(kRows, Stop(token, std::nullopt)), ErrorCode::kCancelled);
  EXPECT_EQ(spy.submissions, 3);
  spy = {};
  expect_right();
}

TEST_F(GpuRun, ReportsThatTheDeviceIsFullAndRecovers) {
  expect_right(7);
  spy.is_full = true;
  EXPECT_EQ(failure(), ErrorCode::kOutOfMemory);
  spy.is_full = false;
  expect_right(7);
  expect_right();
}

TEST_F(GpuRun, ReportsALostDeviceFromThenOn) {
  expect_right();
  spy = {.on_submit = [] { return spy.submissions == 3 ? VK_ERROR_DEVICE_LOST : VK_SUCCESS; }};
  EXPECT_EQ(failure(), ErrorCode::kDeviceLost);
  spy = {};
  EXPECT_EQ(failure(), ErrorCode::kDeviceLost);
  EXPECT_EQ(failure(7), ErrorCode::kDeviceLost);
}

TEST_F(GpuRun, RefusesAShapeBeyondTheDevicesBuffers) {
  EXPECT_EQ(failure(20'000), ErrorCode::kLimitExceeded);
  expect_right();
}

TEST(Gpu, LeavesOnTheCpuWhatIsKnownToBeBeyondItsBuffers) {
  ShaderCase c(0);
  c.builder().output(c.add(ops::Unary{ops::Unary::Function::kAbs}, {c.floats({300'000})}));
  const Program program = lower_for_gpu(c.builder().graph(), open_gpu(watch_driver));
  EXPECT_EQ(program.instructions[0].placement.reason,
            "it needs a buffer of 1200000 bytes, above the device's limit of 1048576");
}

TEST(Gpu, CutsADeepProductIntoSubmissionsByItsDepth) {
  const auto count_submissions = [](std::int64_t depth) {
    ShaderCase c(0);
    c.builder().output(c.add(ops::MatMul{}, {c.floats({8, depth}), c.floats({depth, 8})}));
    const Program program = lower_for_gpu(c.builder().graph(), open_gpu(watch_driver));
    run_program(program, c.inputs());
    return spy.submissions;
  };
  EXPECT_GE(count_submissions(8192), 8 * count_submissions(128));
}

TEST(Gpu, HandsTheDriverTheShadersThatItStored) {
  ShaderCase c(0);
  c.builder().output(c.add(ops::Unary{ops::Unary::Function::kAbs}, {c.floats({3})}));
  std::vector<std::byte> stored;
  const auto store = [&](std::span<const std::byte> bytes) {
    stored.assign(bytes.begin(), bytes.end());
  };
  run_program(lower_for_gpu(c.builder().graph(), open_gpu(), {.store_pipelines = store}),
              c.inputs());
  ASSERT_FALSE(stored.empty());
  lower_for_gpu(c.builder().graph(), open_gpu(watch_driver), {.stored_pipelines = {stored}});
  EXPECT_EQ(spy.restored_bytes, stored.size());
}

TEST(Gpu, IsWatchedByTheValidationLayer) {
  if (!std::getenv("VK_INSTANCE_LAYERS"))  // NOLINT(concurrency-mt-unsafe)
    GTEST_SKIP() << "CTest turns the layer on";
  shared_gpu();
  EXPECT_NE(dlopen("libVkLayer_khronos_validation.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
}

}  // namespace
}  // namespace sanderling::test
