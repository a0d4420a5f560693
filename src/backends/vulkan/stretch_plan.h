/// Where everything of a stretch lies on the device.
#pragma once

#include <array>
#include <vector>

#include "backends/backend.h"
#include "backends/vulkan/driver/buffer.h"
#include "backends/vulkan/driver/pipelines.h"
#include "backends/vulkan/kernel.h"

namespace sanderling::vulkan {

struct ShaderWork : DeviceWork {
  Schedule schedule;
  std::vector<BufferRange> weights;  ///< By operand. Those that the run gives have no buffer.
};

inline const ShaderWork& work_of(const Stretch::Member& member) {
  return static_cast<const ShaderWork&>(*member.work);
}

/// A part of the Session's arena, which is on the device, or of its staging buffer, on the host.
struct Block {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

struct StretchPlan {
  /// A block of the arena, and where it waits in the staging buffer.
  struct Transfer {
    Block block;
    std::int64_t staged_at;
  };
  struct Member {
    std::array<Block, 2> workspaces = {};
    std::optional<Transfer> fault = {};
    std::vector<VkPipeline> pipelines = {};  ///< These two are by dispatch.
    std::vector<Block> tables = {};          ///< Within `table_transfer`.
  };
  Stretch stretch;
  std::vector<Block> tensors = {};
  std::vector<Member> members = {};
  std::vector<Transfer> inputs = {};
  std::vector<Transfer> outputs = {};
  /// Every dispatch's table. They are small, so they travel with each run's inputs, and take none
  /// of the few allocations that a device allows.
  std::vector<std::int32_t> tables = {};
  Transfer table_transfer = {};
  std::int64_t arena_bytes = 0;
  std::int64_t staging_bytes = 0;
};

/// Plans the arena, and compiles the shaders.
StretchPlan plan_stretch(Stretch stretch, Pipelines& pipelines, const Stop& stop);

}  // namespace sanderling::vulkan
