#include "backends/vulkan/stretch_run.h"

#include <algorithm>

#include "backends/vulkan/words.h"

namespace sanderling::vulkan {

void StretchRun::run(const StepMemory& host) {
  const Stop& stop = *host.stop;
  const Device& device = *pipelines_->device();
  device.require_usable();
  const std::shared_ptr<const SessionMemory> memory =
      SessionMemory::reserve(*host.device_memory, device, plan_.arena_bytes, plan_.staging_bytes);
  const bool is_timed = host.link_times != nullptr;
  if (!recording_ || recorded_for_.lock() != memory || recording_->is_timed() != is_timed) {
    recording_.emplace(plan_, *memory, *pipelines_, is_timed, stop);
    recorded_for_ = memory;
  }
  std::ranges::copy(plan_.tables, memory->staging.words(plan_.table_transfer.staged_at));
  const Stretch& stretch = plan_.stretch;
  for (std::size_t i = 0; i < stretch.inputs.size(); ++i) {
    const auto [dtype, count] = stretch.tensors[stretch.inputs[i]];
    to_device_words(dtype, count, host.inputs[i], memory->staging.words(plan_.inputs[i].staged_at),
                    stop);
  }
  recording_->run(stop);
  report_faults(memory->staging);
  if (is_timed) recording_->add_times(host.link_times);
  for (std::size_t i = 0; i < stretch.outputs.size(); ++i) {
    const auto [dtype, count] = stretch.tensors[stretch.outputs[i]];
    from_device_words(dtype, count, memory->staging.words(plan_.outputs[i].staged_at),
                      host.outputs[i], stop);
  }
}

void StretchRun::report_faults(const DeviceBuffer& staging) const {
  for (std::size_t index = 0; index < plan_.members.size(); ++index) {
    const std::optional<StretchPlan::Transfer>& fault = plan_.members[index].fault;
    const Word* words = fault ? staging.words(fault->staged_at) : nullptr;
    if (!words || words[0] == 0) continue;
    const Stretch::Member& member = plan_.stretch.members[index];
    const auto outside = static_cast<std::int64_t>(std::uint64_t{words[2]} << 32 | words[1]);
    with_context([&] { work_of(member).schedule.report_fault(outside); },
                 [&] { return describe(*plan_.stretch.graph, *member.node); });
  }
}

}  // namespace sanderling::vulkan
