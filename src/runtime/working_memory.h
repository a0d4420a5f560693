/// The memory that one Session's runs use: an arena that steps share by a plan, and "dynamic"
/// tensors, which pass between bindings or out of the run.
#pragma once

#include <sanderling/session.h>

#include <array>
#include <memory>
#include <span>
#include <unordered_map>

#include "base/buffer.h"
#include "base/memory_budget.h"
#include "base/stop.h"

namespace sanderling {

struct Value;

/// Memory for one tensor that is made again and again. A buffer is used again once nothing refers
/// to it, so a tensor that is still held is never overwritten.
class RecycledBuffers {
 public:
  /// Points `tensor` at memory whose numbers are unset.
  void take(Tensor& tensor, DType dtype, std::span<const std::int64_t> shape);
  /// Sets aside a second buffer, for when the one just taken is still held.
  void keep_spare(std::int64_t bytes);
  void drop_idle();
  /// Stops holding the buffers at these addresses, which are sorted.
  void let_go(std::span<const std::byte* const> addresses);
  std::int64_t bytes() const;

 private:
  // A loop or a variable alternates between two, while a caller may hold a third.
  std::array<Buffer, 3> buffers_;
};

class WorkingMemory {
 public:
  explicit WorkingMemory(const SessionOptions& options = {});
  WorkingMemory(const WorkingMemory&) = delete;
  WorkingMemory& operator=(const WorkingMemory&) = delete;
  ~WorkingMemory() = default;

  /// Holds the arena for one binding. Regions run between bindings, so one arena serves them all.
  class ArenaLease {
   public:
    ArenaLease(WorkingMemory& memory, std::int64_t bytes);
    ArenaLease(const ArenaLease&) = delete;
    ArenaLease& operator=(const ArenaLease&) = delete;
    ~ArenaLease() { memory_.arena_is_leased_ = false; }

    std::byte* data() const { return memory_.arena_.data(); }

   private:
    WorkingMemory& memory_;
  };

  /// Points `tensor` at memory for this value.
  void allocate(const Value& value, Tensor& tensor, std::span<const std::int64_t> shape);
  void forget(const Value& value) { dynamic_.erase(&value); }
  /// Makes each result the caller's alone, by a copy if anything else shares its memory.
  void hand_over(std::span<Tensor* const> results, const Stop& stop);
  /// Frees all that is not in use.
  void drop_idle();

  const std::shared_ptr<MemoryBudget>& budget() const { return budget_; }
  /// See StepMemory::device_memory. A run holds a share of its own, so this may go at any time.
  std::shared_ptr<void>& on_device() { return on_device_; }
  std::int64_t arena_bytes() const { return arena_.size(); }
  std::int64_t large_tensor_threshold() const { return large_tensor_threshold_; }

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::int64_t large_tensor_threshold_;
  bool recycles_;
  Buffer arena_;
  bool arena_is_leased_ = false;
  std::shared_ptr<void> on_device_;
  std::unordered_map<const Value*, RecycledBuffers> dynamic_;
};

}  // namespace sanderling
