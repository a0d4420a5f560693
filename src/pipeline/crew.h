#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "pipeline/replica.h"

namespace sanderling::pipelines {

/// The threads of a pipeline's replicas.
class Crew {
 public:
  /// Throws kLimitExceeded if the system allows no more threads.
  void start(Replica replica);
  /// Call it after closing the Scheduler, and before destroying the Crew. It joins the threads that
  /// end in time, lets the others go, and says whether there were none. Any thread may call, even
  /// one of its own.
  bool dismiss(std::chrono::nanoseconds patience);

 private:
  /// A thread that was let go still writes to this.
  struct Roll {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::thread> threads;
    std::vector<bool> has_ended;
  };

  std::shared_ptr<Roll> roll_ = std::make_shared<Roll>();
};

}  // namespace sanderling::pipelines
