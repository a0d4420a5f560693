#include <algorithm>

#include "ops/indexing.h"
#include "ops/movement.h"
#include "runtime/join_steps.h"

namespace sanderling {
namespace {

class Placer {
 public:
  explicit Placer(Binding& binding)
      : binding_(binding), reads_(binding.slots.size()), writers_(binding.slots.size()) {
    for (BoundStep& step : binding.steps) {
      for (const int input : step.inputs) {
        if (input >= 0) ++reads_[binding.slots[input].root];
      }
      if (step.has_tiles() && step.outputs.size() == 1) writers_[step.outputs[0]] = &step;
    }
  }

  void place_operands(BoundStep& concat, int axis) {
    const int whole = concat.outputs[0];
    const Slot& result = binding_.slots[whole];
    const ops::AxisSplit split(result.shape, axis);
    const bool is_dense = split.outer == 1;
    if (!is_dense && axis + 1 != std::ssize(result.shape)) return;
    std::vector<BoundStep*> writers = {&concat};
    std::int64_t position = 0;
    for (int& input : concat.inputs) {
      const std::int64_t length = binding_.slots[input].shape[axis];
      if (BoundStep* writer = take_writer(input, is_dense)) {
        writer->outputs = {whole};
        writer->output_offset = byte_count(result.value->dtype(), Shape{position, split.inner});
        writer->output_pitch = is_dense ? 0 : split.length;
        writers.push_back(writer);
        input = -1;
      }
      position += length;
    }
    if (writers.size() == 1) return;
    writers_[whole] = nullptr;
    std::ranges::sort(writers);
    for (BoundStep* writer : writers)
      writer->part = writer == writers[0] ? BoundStep::Part::kFirst : BoundStep::Part::kLater;
  }

 private:
  /// The step that makes the operand for this use alone, if it can write it elsewhere.
  BoundStep* take_writer(int input, bool is_dense) {
    const Slot& operand = binding_.slots[input];
    Slot& root = binding_.slots[operand.root];
    BoundStep* writer = writers_[operand.root];
    if (!writer || root.place != Slot::Place::kArena || reads_[operand.root] != 1 ||
        element_count(operand.shape) != element_count(root.shape))
      return nullptr;
    if (!is_dense && !(writer->task->takes_pitch && root.shape.back() == operand.shape.back()))
      return nullptr;
    root.place = Slot::Place::kNowhere;
    return writer;
  }

  Binding& binding_;
  std::vector<int> reads_;           // These two are by root slot.
  std::vector<BoundStep*> writers_;  // Null unless one task makes all of it, and nothing else.
};

bool is_concat(const BoundStep& step) {
  return step.has_tiles() && step.node->op.as<ops::Concat>();
}

}  // namespace

void concatenate_in_place(Binding& binding) {
  if (std::ranges::none_of(binding.steps, is_concat)) return;
  Placer placer(binding);
  for (BoundStep& step : binding.steps) {
    if (is_concat(step)) placer.place_operands(step, step.node->op.as<ops::Concat>()->axis);
  }
  std::erase_if(binding.steps, [](const BoundStep& step) {
    return is_concat(step) && std::ranges::max(step.inputs) < 0;
  });
}

}  // namespace sanderling
