#pragma once

#include <sanderling/profile.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime/observe/recorder.h"

namespace sanderling {

/// Sums up a Session's profiled runs, in bounded memory. Any thread may call.
class Profiler {
 public:
  /// Medians and percentiles are of this many of the latest runs, and the timeline has this many.
  static constexpr std::size_t kMaxSamples = 1024;
  static constexpr std::size_t kMaxTimelineRuns = 16;

  void add(const RunRecord& run);
  void reset();
  /// Without what only the Model knows.
  Profile report() const;

  std::atomic<bool> is_on = false;

 private:
  class Samples {
   public:
    void add(std::chrono::nanoseconds time);
    std::int64_t count() const { return count_; }
    Timing timing() const;

   private:
    std::vector<float> latest_;  // In milliseconds, like the rest.
    std::int64_t count_ = 0;
    double sum_ = 0;
    double least_ = 0;
    double most_ = 0;
  };
  struct Row {
    RowTotal total;
    Samples samples;
  };

  mutable std::mutex mutex_;
  Samples runs_;
  std::vector<Row> rows_;
  std::deque<std::vector<TimelineEntry>> timelines_;
};

}  // namespace sanderling
