#pragma once

#include <array>
#include <vector>

#include "backends/vulkan/driver/device.h"
#include "base/stop.h"

namespace sanderling::vulkan {

/// Command buffers that are recorded once, and then run in order any number of times. Each is a
/// submission of its own. For one thread at a time.
class Commands {
 public:
  explicit Commands(std::shared_ptr<const Device> device);

  /// Ends the submission that is being recorded, if any, and begins the next.
  void begin_submission();
  /// What commands are recorded into.
  VkCommandBuffer current() const { return buffers_.back(); }
  std::int64_t submissions() const { return std::ssize(buffers_); }
  /// What follows waits for all that came before, and sees what that wrote.
  void add_barrier() const;
  void add_copy(VkBuffer from, VkBuffer to, std::int64_t from_offset, std::int64_t to_offset,
                std::int64_t bytes) const;
  /// Ends the recording. The host will see all that the commands write.
  void finish();

  /// Checks `stop` between submissions. However it ends, none is still running.
  void run(const Stop& stop) const;

 private:
  void add_barrier(VkPipelineStageFlags stages, VkAccessFlags access) const;
  void end_submission() const;

  std::shared_ptr<const Device> device_;
  Owned<VkCommandPool> pool_;
  std::vector<VkCommandBuffer> buffers_;
  std::array<Owned<VkFence>, 2> fences_;  // One submission waits while another runs.
};

}  // namespace sanderling::vulkan
