#include "backends/vulkan/session_memory.h"

#include <algorithm>

namespace sanderling::vulkan {
namespace {

/// The bytes count until the result goes.
std::shared_ptr<void> charge_budget(std::int64_t bytes) {
  const std::shared_ptr<MemoryBudget> budget = ScopedBudget::current();
  if (!budget) return nullptr;
  budget->charge(bytes);
  return {nullptr, [budget, bytes](void*) { budget->refund(bytes); }};
}

}  // namespace

SessionMemory::SessionMemory(const Device& device, std::int64_t arena_bytes,
                             std::int64_t staging_bytes)
    : charge_(charge_budget(arena_bytes + staging_bytes)),
      arena(device, arena_bytes, DeviceBuffer::Place::kDevice),
      staging(device, staging_bytes, DeviceBuffer::Place::kHost) {}

std::shared_ptr<const SessionMemory> SessionMemory::reserve(std::shared_ptr<void>& slot,
                                                            const Device& device,
                                                            std::int64_t arena_bytes,
                                                            std::int64_t staging_bytes) {
  if (const auto* held = static_cast<const SessionMemory*>(slot.get())) {
    const bool is_enough =
        held->arena.size() >= arena_bytes && held->staging.size() >= staging_bytes;
    if (is_enough) return {slot, held};
    arena_bytes = std::max(arena_bytes, held->arena.size());
    staging_bytes = std::max(staging_bytes, held->staging.size());
    slot = nullptr;
  }
  auto made = std::make_shared<SessionMemory>(device, arena_bytes, staging_bytes);
  slot = made;
  return made;
}

}  // namespace sanderling::vulkan
