#include "backends/memory_plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/buffer.h"
#include "base/checked.h"

namespace sanderling {
namespace {

class Arena {
 public:
  std::int64_t take(std::int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) return take_from_top(bytes);
    const auto [size, offset] = *fit;
    remove(offset);
    if (size > bytes) add(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(std::int64_t offset, std::int64_t bytes) {
    const std::int64_t end = offset + bytes;
    const std::int64_t start = take_block_ending_at(offset);
    add(start, end - start + (by_offset_.contains(end) ? remove(end) : 0));
  }

  std::int64_t top() const { return top_; }

 private:
  std::int64_t take_from_top(std::int64_t bytes) {
    const std::int64_t offset = take_block_ending_at(top_);
    top_ = checked_add(offset, bytes);
    return offset;
  }

  /// Removes the free block that ends at `end`, if there is one, and returns its start or `end`.
  std::int64_t take_block_ending_at(std::int64_t end) {
    const auto after = by_offset_.lower_bound(end);
    if (after == by_offset_.begin()) return end;
    const auto [offset, size] = *std::prev(after);
    return offset + size == end ? end - remove(offset) : end;
  }

  void add(std::int64_t offset, std::int64_t size) {
    by_offset_[offset] = size;
    by_size_.insert({size, offset});
  }

  std::int64_t remove(std::int64_t offset) {
    const std::int64_t size = by_offset_.extract(offset).mapped();
    by_size_.erase({size, offset});
    return size;
  }

  std::map<std::int64_t, std::int64_t> by_offset_;
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;
  std::int64_t top_ = 0;
};

}  // namespace

MemoryPlan plan_memory(std::span<const Lifetime> lifetimes) {
  const auto size_of = [&](std::size_t i) {
    return round_up(std::max<std::int64_t>(lifetimes[i].bytes, 1), kCacheLine);
  };
  MemoryPlan plan;
  Arena arena;
  std::multimap<int, std::size_t> by_last_step;
  for (std::size_t i = 0; i < lifetimes.size(); ++i) {
    while (!by_last_step.empty() && by_last_step.begin()->first < lifetimes[i].first) {
      const std::size_t ended = by_last_step.extract(by_last_step.begin()).mapped();
      arena.give_back(plan.offsets[ended], size_of(ended));
    }
    plan.offsets.push_back(arena.take(size_of(i)));
    by_last_step.emplace(lifetimes[i].last, i);
  }
  plan.bytes = arena.top();
  return plan;
}

}  // namespace sanderling
