/// Counts and times a pipeline's work, in memory that does not grow. Its user locks it.
#pragma once

#include <sanderling/pipeline.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "base/stop.h"

namespace sanderling::pipelines {

/// One replica's work on one item.
struct Stint {
  std::size_t stage = 0;
  int replica = 0;
  std::int64_t item = 0;
  Clock::time_point ready = {};
  Clock::time_point begin = {};
  Clock::time_point end = {};
  bool has_failed = false;
};

class Meter {
 public:
  /// The stages have their names, replicas and threads.
  Meter(std::vector<StageStatistics> stages, bool keeps_stints);

  void add_stint(const Stint& stint);
  /// An item has come in, has its result, or has left every stage.
  void enter(Clock::time_point now);
  void settle(bool has_failed, Clock::duration latency);
  void leave(Clock::time_point now);

  PipelineStatistics statistics(Clock::time_point now) const;
  /// Throws kInvalidArgument unless it keeps stints.
  std::string trace() const;

 private:
  PipelineStatistics sums_;  // Its means and uses are sums of milliseconds.
  std::int64_t inside_ = 0;
  Clock::time_point busy_since_;
  bool keeps_stints_;
  std::deque<Stint> stints_;
};

}  // namespace sanderling::pipelines
