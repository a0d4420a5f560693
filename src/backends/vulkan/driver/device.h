#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <type_traits>

#include "backends/vulkan/driver/adapter.h"

namespace sanderling::vulkan {

/// A handle that is destroyed with its last copy, and keeps its Device alive.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// An open GPU, with its one queue. Any thread may use it. Make it by std::make_shared.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(const Api& api, Adapter adapter);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const Api& api() const { return api_; }
  VkDevice handle() const { return handle_; }
  const Adapter& adapter() const { return adapter_; }
  const Limits& limits() const { return adapter_.limits; }

  bool is_lost() const { return is_lost_; }
  /// Throws if the device is lost, or belongs to the process that this one was forked from.
  void require_usable() const;
  /// Like check(), and remembers a loss.
  void require(VkResult result, std::string_view doing) const;

  void submit(VkCommandBuffer commands, VkFence fence) const;

  template <typename Handle, typename Destroy>
  Owned<Handle> own(Handle object, Destroy destroy) const {
    return {object, [device = shared_from_this(), destroy](Handle owned) {
              if (!was_forked()) destroy(device->handle_, owned, nullptr);
            }};
  }

  template <typename Handle, typename Create, typename Destroy, typename Info>
  Owned<Handle> make(Create create, Destroy destroy, const Info& info,
                     std::string_view doing) const {
    require_usable();
    Handle object = VK_NULL_HANDLE;
    require(create(handle_, &info, nullptr, &object), doing);
    return own(object, destroy);
  }

 private:
  Api api_;
  Adapter adapter_;
  VkDevice handle_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  mutable std::mutex queue_mutex_;
  mutable std::atomic<bool> is_lost_ = false;
};

}  // namespace sanderling::vulkan
