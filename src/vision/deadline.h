#pragma once

#include <sanderling/session.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "vision/messages.h"

namespace sanderling::vision {

/// One timeout and cancel token, shared by the stages of a call. The default never expires.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(RunOptions options) : options_(std::move(options)) {}

  bool expired() const { return cancelled() || (options_.timeout && *options_.timeout <= spent()); }

  void check() const {
    if (!expired()) return;
    if (cancelled()) fail(ErrorCode::kCancelled, "the run was cancelled");
    fail(ErrorCode::kDeadlineExceeded, "the run passed its deadline");
  }

  /// Also asks `should_abort`, so it is for the caller's own thread.
  void check_with_caller() const {
    check();
    if (options_.should_abort && options_.should_abort())
      fail(ErrorCode::kCancelled, "the run was cancelled");
  }

  /// Waits until `is_ready()`. Nothing signals a token, so it looks up now and then.
  template <typename Ready>
  void wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
            const Ready& is_ready) const {
    if (!options_.timeout && !options_.cancel && !options_.should_abort)
      return changed.wait(lock, is_ready);
    const auto period =
        options_.timeout || options_.cancel ? kDefaultPollingPeriod : options_.polling_period;
    while (!changed.wait_for(lock, period, is_ready)) {
      lock.unlock();
      check_with_caller();
      lock.lock();
    }
  }

  /// The same timeout and token, for another thread, whose runs also stop once `*abandoned` is set.
  Deadline for_worker(const std::atomic<bool>* abandoned) const {
    Deadline copy = *this;
    copy.options_.should_abort = [abandoned] { return abandoned->load(); };
    copy.options_.polling_period = kDefaultPollingPeriod;
    return copy;
  }

  /// The options for a run that may take the time that is left.
  RunOptions remaining() const {
    RunOptions rest = options_;
    rest.signature.clear();
    rest.outputs.clear();
    if (rest.timeout) *rest.timeout -= std::min(*rest.timeout, spent());
    return rest;
  }

 private:
  bool cancelled() const { return options_.cancel && options_.cancel->cancelled(); }
  std::chrono::nanoseconds spent() const { return std::chrono::steady_clock::now() - start_; }

  RunOptions options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace sanderling::vision
