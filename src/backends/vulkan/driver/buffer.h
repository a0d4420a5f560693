#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backends/vulkan/driver/device.h"
#include "base/stop.h"

namespace sanderling::vulkan {

using Word = std::uint32_t;

class DeviceBuffer {
 public:
  enum class Place { kDevice, kHost };

  DeviceBuffer(const Device& device, std::int64_t bytes, Place place);

  VkBuffer handle() const { return buffer_.get(); }
  std::int64_t size() const { return size_; }
  /// Only for one on the host.
  Word* words(std::int64_t byte_offset = 0) const { return mapped_ + byte_offset / sizeof(Word); }

 private:
  std::int64_t size_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  Word* mapped_ = nullptr;
};

struct BufferRange {
  std::shared_ptr<const DeviceBuffer> buffer = nullptr;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

/// The bytes that a tensor takes on a device: whole quads, and never none.
std::int64_t padded_bytes(std::int64_t words);

/// `fill` gets the range's words, all zero, and the device then gets a copy of them.
using Fill = std::function<void(std::span<Word> words)>;
void upload(const Device& device, const BufferRange& range, const Fill& fill, const Stop& stop);

/// Puts weights side by side in a few buffers, since a device may allow only 4,096 allocations.
class WeightStore {
 public:
  BufferRange add(const Device& device, std::int64_t words, const Fill& fill, const Stop& stop);

 private:
  std::weak_ptr<const DeviceBuffer> open_;
  std::int64_t used_ = 0;
};

}  // namespace sanderling::vulkan
