// Running steps while they are timed or their tensors are captured.
#include <algorithm>
#include <optional>

#include "runtime/executor.h"
#include "runtime/observe/capture.h"
#include "runtime/observe/step_cards.h"

namespace sanderling {

struct Executor::Watch {
  std::unique_ptr<CapturePlan> plan;
  std::optional<StepCards> cards;
  Capture::Frame* frame = nullptr;  // During a captured run.
};

void Executor::DeleteWatch::operator()(Watch* watch) const { delete watch; }

void Executor::run_watched(const Stop& stop) {
  const auto& [recorder, symbols, capture] = *environment_.watchers;
  if (!watch_) watch_.reset(new Watch);
  if (recorder && !watch_->cards) {
    watch_->cards.emplace(program_, *recorder, *symbols);
    recorder->leave_out();
  }
  std::optional<Capture::Frame> frame;
  watch_->frame = nullptr;
  if (capture) {
    watch_->frame = &frame.emplace(*capture, program_, watch_->plan, environment_.variant);
    frame->begin();
    for (const Value* input : program_.graph->inputs) frame->offer(*input, live_[input->id]);
    if (recorder) recorder->leave_out();
  }
  run_instructions(stop);
}

void Executor::run_watched_steps(const Binding& binding, std::byte* arena, const Stop& stop) {
  Recorder* recorder = environment_.watchers->recorder;
  if (recorder && !binding.cards) {
    binding.cards = std::make_shared<const std::vector<std::vector<StepCard>>>(
        watch_->cards->describe(binding));
    recorder->leave_out();
  }
  // An alias is offered with its root, whose memory may be another's by the alias's own turn.
  std::vector<std::vector<const Slot*>> offers(watch_->frame ? binding.slots.size() : 0);
  const auto offer = [&](int root) {
    for (const Slot* slot : offers[root]) {
      Tensor tensor;
      point(tensor, slot->value->dtype(), slot->shape, addresses_[root], nullptr);
      watch_->frame->offer(*slot->value, tensor);
    }
    if (recorder) recorder->leave_out();
  };
  if (watch_->frame) {
    std::vector<bool> has_step(offers.size());
    for (const BoundStep& step : binding.steps) {
      for (const int output : step.outputs) has_step[output] = true;
    }
    for (const Slot& slot : binding.slots) {
      if (slot.place != Slot::Place::kIncoming && watch_->frame->needs(*slot.value))
        offers[slot.root].push_back(&slot);
    }
    for (int root = 0; root < std::ssize(offers); ++root) {
      if (!has_step[root] && !offers[root].empty()) offer(root);
    }
  }
  for (std::size_t index = 0; index < binding.steps.size(); ++index) {
    const BoundStep& step = binding.steps[index];
    run_step(binding, step, arena, stop);
    if (recorder) {
      const std::vector<StepCard>& cards = (*binding.cards)[index];
      step.drives_device() ? recorder->end_device_step(cards) : recorder->end_step(cards);
    }
    if (watch_->frame) std::ranges::for_each(step.outputs, offer);
    for (const Value* value : step.expiring) clear(live_[value->id]);
  }
}

void Executor::run_watched_node(int index, std::span<Tensor> operands, const Stop& stop) {
  Recorder* recorder = environment_.watchers->recorder;
  const Recorder::Nest nest = recorder ? recorder->begin_nest() : Recorder::Nest();
  run_node(index, operands, stop);
  if (recorder) recorder->end_nest(nest, watch_->cards->describe(index, operands));
  if (!watch_->frame) return;
  const Node& node = *program_.instructions[index].node;
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    watch_->frame->offer(*node.outputs[i], operands[node.inputs.size() + i]);
  if (recorder) recorder->leave_out();
}

}  // namespace sanderling
