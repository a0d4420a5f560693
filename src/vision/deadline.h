#pragma once

#include <sanderling/session.h>

#include <algorithm>
#include <chrono>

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

  /// The options for a run that may take the time that is left.
  RunOptions remaining() const {
    RunOptions rest = options_;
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
