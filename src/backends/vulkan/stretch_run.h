#pragma once

#include <memory>
#include <optional>

#include "backends/vulkan/recording.h"

namespace sanderling::vulkan {

/// One Session's runs of a stretch. Its commands are recorded in the first, and again only when
/// profiling starts or stops, or the Session's memory has moved.
class StretchRun {
 public:
  StretchRun(std::shared_ptr<Pipelines> pipelines, StretchPlan plan)
      : pipelines_(std::move(pipelines)), plan_(std::move(plan)) {}

  void run(const StepMemory& host);

 private:
  void report_faults(const DeviceBuffer& staging) const;

  std::shared_ptr<Pipelines> pipelines_;
  StretchPlan plan_;
  std::optional<Recording> recording_;
  std::weak_ptr<const SessionMemory> recorded_for_;
};

}  // namespace sanderling::vulkan
