#include "runtime/join_steps.h"

namespace sanderling {

void slice_in_place(Binding& binding) {
  std::vector<Slot>& slots = binding.slots;
  std::erase_if(binding.steps, [&](const BoundStep& step) {
    Slot& part = slots[step.outputs[0]];
    if (!step.task || !step.task->view_offset || part.place != Slot::Place::kArena) return false;
    part.place = Slot::Place::kAlias;
    part.root = slots[step.inputs[0]].root;
    part.offset = slots[step.inputs[0]].offset + *step.task->view_offset;
    return true;
  });
  // A part may have had aliases of its own. Each slot comes after its root.
  for (Slot& slot : slots) {
    const Slot& root = slots[slot.root];
    if (root.place != Slot::Place::kAlias) continue;
    slot.offset += root.offset;
    slot.root = root.root;
  }
}

}  // namespace sanderling
