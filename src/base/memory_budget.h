#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace sanderling {

/// Counts the Buffers that one Session makes, until they are freed or handed over.
class MemoryBudget {
 public:
  /// A limit of 0 means none. `reclaim` frees what it can when the limit is about to be passed.
  MemoryBudget(std::int64_t limit, std::function<void()> reclaim)
      : limit_(limit), reclaim_(std::move(reclaim)) {}

  /// Throws kMemoryLimit. For the thread that is using the Session.
  void charge(std::int64_t bytes);
  /// For any thread, even after the Session has gone.
  void refund(std::int64_t bytes) { used_ -= bytes; }

  std::int64_t used() const { return used_; }
  std::int64_t peak() const { return peak_; }
  void reset_peak() { peak_ = used_; }

 private:
  std::int64_t limit_;
  std::function<void()> reclaim_;
  std::atomic<std::int64_t> used_ = 0;
  std::int64_t peak_ = 0;
};

/// Until it is destroyed, this thread's new Buffers are charged to a budget, or to none. That way
/// the count covers what reference operators allocate too.
class ScopedBudget {
 public:
  explicit ScopedBudget(std::shared_ptr<MemoryBudget> budget);
  ScopedBudget(const ScopedBudget&) = delete;
  ScopedBudget& operator=(const ScopedBudget&) = delete;
  ~ScopedBudget();

  static std::shared_ptr<MemoryBudget> current();

 private:
  std::shared_ptr<MemoryBudget> budget_;
  const ScopedBudget* outer_;
};

}  // namespace sanderling
