#pragma once

#include <vector>

#include "backends/vulkan/driver/commands.h"
#include "backends/vulkan/session_memory.h"
#include "backends/vulkan/stretch_plan.h"

namespace sanderling::vulkan {

/// The commands that take a stretch's inputs from the staging buffer, run its shaders, and put its
/// outputs there. They are cut into submissions of bounded work, even within one dispatch.
class Recording {
 public:
  /// It holds for as long as the plan and the memory live.
  Recording(const StretchPlan& plan, const SessionMemory& memory, const Pipelines& pipelines,
            bool is_timed, const Stop& stop);

  void run(const Stop& stop) const { commands_.run(stop); }
  bool is_timed() const { return timestamps_ != nullptr; }
  /// After a timed run, adds each member's nanoseconds.
  void add_times(std::int64_t* times) const;

 private:
  /// Some workgroups of a dispatch.
  struct Piece {
    std::size_t member;
    std::size_t dispatch;
    std::int64_t first_group;
    std::int64_t groups;
    bool begins_submission;
  };

  void cut_into_pieces(const StretchPlan& plan);
  void make_pools(bool is_timed);
  VkDescriptorSet describe_buffers(const StretchPlan& plan, const SessionMemory& memory,
                                   const Pipelines& pipelines, const Piece& piece) const;
  void add_piece(const StretchPlan& plan, const Pipelines& pipelines, std::uint32_t index,
                 VkDescriptorSet buffers) const;
  void add_arrivals(const StretchPlan& plan, const SessionMemory& memory) const;
  void add_departures(const StretchPlan& plan, const SessionMemory& memory) const;

  std::shared_ptr<const Device> device_;
  std::vector<Piece> pieces_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> timestamps_;  // Before and after each piece.
  Commands commands_;
};

}  // namespace sanderling::vulkan
