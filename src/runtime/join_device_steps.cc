#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "runtime/join_steps.h"

namespace sanderling {
namespace {

bool awaits_device(const BoundStep& step) { return step.task && step.task->device_work; }

/// By root slot: the last step that reads it, or their count if it is needed afterwards.
std::vector<int> find_last_readers(const Binding& binding) {
  const int count = static_cast<int>(binding.steps.size());
  std::vector<int> readers(binding.slots.size(), binding.keeps_values ? count : -1);
  for (int index = 0; index < count && !binding.keeps_values; ++index) {
    for (const int input : binding.steps[index].inputs) {
      if (input >= 0) readers[binding.slots[input].root] = index;
    }
  }
  for (const int slot : binding.outgoing) readers[binding.slots[slot].root] = count;
  return readers;
}

class StretchBuilder {
 public:
  StretchBuilder(Binding& binding, const Graph& graph) : binding_(binding), stretch_{&graph} {}

  void add(const BoundStep& step, bool is_needed_outside) {
    const std::shared_ptr<const DeviceWork>& work = step.task->device_work;
    std::vector<int> inputs(step.inputs.size(), -1);
    for (const int operand : work->operands) inputs[operand] = read(step.inputs[operand]);
    const int output = add_tensor(step.own_output);
    stretch_.members.push_back({step.node, work, std::move(inputs), output});
    joined_.node = step.node;
    joined_.own_output = step.own_output;
    joined_.instruction = joined_.links.emplace_back(step.instruction);
    if (is_needed_outside) {
      stretch_.outputs.push_back(output);
      joined_.outputs.push_back(step.own_output);
    } else {
      binding_.slots[step.own_output].place = Slot::Place::kNowhere;
    }
  }

  BoundStep finish(const DeviceBackend& device, const Stop& stop) && {
    joined_.task = with_context([&] { return device.join(std::move(stretch_), stop); },
                                [&] { return device.name(); });
    return std::move(joined_);
  }

 private:
  int add_tensor(int root) {
    const Slot& slot = binding_.slots[root];
    stretch_.tensors.push_back({slot.value->dtype(), element_count(slot.shape)});
    return tensors_[root] = static_cast<int>(stretch_.tensors.size()) - 1;
  }

  int read(int slot) {
    const int root = binding_.slots[slot].root;
    if (const auto found = tensors_.find(root); found != tensors_.end()) return found->second;
    joined_.inputs.push_back(root);
    return stretch_.inputs.emplace_back(add_tensor(root));
  }

  Binding& binding_;
  Stretch stretch_;
  BoundStep joined_ = {};
  std::unordered_map<int, int> tensors_;  // By root slot.
};

}  // namespace

void join_device_steps(Binding& binding, const Program& program, const Stop& stop) {
  if (!program.device) return;
  const std::vector<int> last_readers = find_last_readers(binding);
  const int count = static_cast<int>(binding.steps.size());
  std::vector<BoundStep> steps;
  for (int begin = 0, end = 1; begin < count; begin = end++) {
    if (!awaits_device(binding.steps[begin])) {
      steps.push_back(std::move(binding.steps[begin]));
      continue;
    }
    // Kept values come back one at a time, so that they need not all be held at once.
    while (!binding.keeps_values && end < count && awaits_device(binding.steps[end])) ++end;
    StretchBuilder builder(binding, *program.graph);
    for (int index = begin; index < end; ++index) {
      const BoundStep& step = binding.steps[index];
      builder.add(step, index + 1 == end || last_readers[step.own_output] >= end);
    }
    steps.push_back(std::move(builder).finish(*program.device, stop));
  }
  binding.steps = std::move(steps);
}

}  // namespace sanderling
