#pragma once

#include <sanderling/pipeline.h>

#include <memory>
#include <optional>

#include "base/thread_pool.h"
#include "pipeline/scheduler.h"

namespace sanderling::pipelines {

/// What one of a stage's threads does. It needs nothing of the Pipeline, which it may outlive.
class Replica {
 public:
  Replica(std::shared_ptr<Scheduler> scheduler, std::shared_ptr<const Stage> stage,
          std::size_t index, int replica, int threads);

  /// Works until the Scheduler is closed.
  void run();

 private:
  void attempt(Job& job);
  void call_function(Job& job) const;
  void run_model(Job& job);
  void use_model(const Model& model);

  std::shared_ptr<Scheduler> scheduler_;
  std::shared_ptr<const Stage> stage_;
  const StageWiring* wiring_;
  std::size_t index_;
  int replica_;
  int threads_;
  std::unique_ptr<ThreadPool> own_pool_;  // For a stage with an affinity.
  std::optional<Session> session_;
};

}  // namespace sanderling::pipelines
