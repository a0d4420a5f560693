#include "runtime/binding.h"

#include <algorithm>
#include <unordered_map>

#include "base/buffer.h"
#include "base/checked.h"
#include "graph/infer.h"
#include "runtime/memory_plan.h"

namespace sanderling {
namespace {

bool sizes_are_known(std::span<const Fact> facts) {
  return std::ranges::all_of(facts, [](const Fact& fact) { return all_constant(fact.type.shape); });
}

class Binder {
 public:
  Binder(const Program& program, int begin, std::span<const Tensor> live, int threads)
      : program_(program), live_(live), threads_(threads), binding_{begin, begin} {}

  /// Adds the next instruction, unless it must wait for data that the binding computes.
  bool extend() {
    const Instruction& instruction = program_.instructions[binding_.end];
    const Node& node = *instruction.node;
    if (node.op.allocates_outputs()) return false;
    BoundStep step{&node};
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs) {
      step.inputs.push_back(input ? slot_of(*input) : -1);
      inputs.push_back(input ? &binding_.slots[step.inputs.back()].fact : nullptr);
    }
    std::vector<Fact> outputs = infer(node, inputs);
    if (!sizes_are_known(outputs)) {
      if (binding_.end > binding_.begin) return false;
      reveal_small_operands(step);
      outputs = infer(node, inputs);
      ensure(sizes_are_known(outputs), "small operands decide a node's sizes");
    }
    add_step(instruction.step, std::move(step), inputs, std::move(outputs));
    ++binding_.end;
    return true;
  }

  int end() const { return binding_.end; }

  Binding finish() && {
    for (int index = 0; index < std::ssize(binding_.slots); ++index) {
      const Slot& slot = binding_.slots[index];
      const bool is_made_here = slot.value->producer && slot.place != Slot::Place::kIncoming;
      if (!is_made_here || program_.last_use[slot.value->id] < binding_.end) continue;
      binding_.outgoing.push_back(index);
      Slot& root = binding_.slots[slot.root];
      if (root.place == Slot::Place::kArena) root.place = Slot::Place::kOutgoing;
    }
    place_in_arena();
    return std::move(binding_);
  }

 private:
  int add_slot(const Value& value, Fact fact, Slot::Place place) {
    const int index = static_cast<int>(binding_.slots.size());
    Shape shape = to_shape(fact.type.shape);
    lifetimes_.push_back({byte_count(fact.type.dtype(), shape), binding_.end, binding_.end});
    binding_.slots.push_back({&value, std::move(fact), std::move(shape), place, index});
    return slots_[value.id] = index;
  }

  int slot_of(const Value& value) {
    if (const auto found = slots_.find(value.id); found != slots_.end()) return found->second;
    if (!value.producer && !value.is_input) {
      return add_slot(value, value.fact, Slot::Place::kConstant);
    }
    Fact fact{{value.encoding(), to_dims(live_[value.id].shape())}};
    return binding_.incoming.emplace_back(add_slot(value, std::move(fact), Slot::Place::kIncoming));
  }

  /// Makes the contents of the first step's sizes, axes and scales part of what the binding
  /// assumes. Operand 0 is the tensor that they apply to.
  void reveal_small_operands(const BoundStep& step) {
    for (const int index : std::span(step.inputs).subspan(1)) {
      if (index < 0 || binding_.slots[index].place != Slot::Place::kIncoming) continue;
      Slot& slot = binding_.slots[index];
      const Tensor& tensor = live_[slot.value->id];
      if (tensor.size() > kSmallTensor || tensor.dtype() == DType::kString) continue;
      slot.fact = Fact::of(Tensor::copy_of(tensor), slot.value->encoding().quantization);
    }
  }

  void add_step(const Step& lowered, BoundStep step, std::span<const Fact* const> inputs,
                std::vector<Fact> outputs) {
    const Node& node = *step.node;
    if (outputs.size() == 1 && outputs[0].data) {
      add_slot(*node.output(), std::move(outputs[0]), Slot::Place::kConstant);
      return;
    }
    if (lowered.is_alias) {
      Slot& alias =
          binding_.slots[add_slot(*node.output(), std::move(outputs[0]), Slot::Place::kAlias)];
      alias.root = binding_.slots[step.inputs[0]].root;
      return;
    }
    if (lowered.bind && product(outputs[0].type.shape) != 0) {
      step.task = lowered.bind({inputs, outputs[0], threads_});
      ensure(step.task || lowered.packed_inputs.empty(),
             "a step with packed weights takes any shape");
    }
    bool has_work = false;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      has_work = has_work || product(outputs[i].type.shape) != 0;
      const bool holds_objects = outputs[i].type.dtype() == DType::kString;
      step.outputs.push_back(
          add_slot(*node.outputs[i], std::move(outputs[i]),
                   holds_objects ? Slot::Place::kOutgoing : Slot::Place::kArena));
    }
    if (!has_work) return;
    for (const int input : step.inputs) {
      if (input >= 0) lifetimes_[binding_.slots[input].root].last = binding_.end;
    }
    const std::int64_t scratch = step.task ? round_up(step.task->scratch_bytes, kCacheLine) : 0;
    binding_.scratch_bytes = std::max(binding_.scratch_bytes, scratch);
    binding_.steps.push_back(std::move(step));
  }

  void place_in_arena() {
    std::vector<Slot*> slots;
    std::vector<Lifetime> lifetimes;
    for (Slot& slot : binding_.slots) {
      if (slot.place != Slot::Place::kArena) continue;
      slots.push_back(&slot);
      lifetimes.push_back(lifetimes_[slot.root]);
    }
    const MemoryPlan plan = plan_memory(lifetimes);
    for (std::size_t i = 0; i < slots.size(); ++i) slots[i]->offset = plan.offsets[i];
    binding_.arena_bytes = plan.bytes;
  }

  const Program& program_;
  std::span<const Tensor> live_;
  int threads_;
  Binding binding_;
  std::unordered_map<int, int> slots_;  // By value id.
  std::vector<Lifetime> lifetimes_;     // By slot.
};

}  // namespace

bool Binding::suits(std::span<const Tensor> live) const {
  return std::ranges::all_of(incoming, [&](int index) {
    const Slot& slot = slots[index];
    const Tensor& tensor = live[slot.value->id];
    return tensor.shape() == slot.shape &&
           (!slot.fact.data || std::ranges::equal(slot.fact.data->bytes(), tensor.bytes()));
  });
}

Binding make_binding(const Program& program, int begin, std::span<const Tensor> live, int threads,
                     const Stop& stop) {
  Binder binder(program, begin, live, threads);
  const auto name = [&] {
    return describe(*program.graph, *program.instructions[binder.end()].node);
  };
  while (binder.end() < std::ssize(program.instructions)) {
    stop.check();
    if (!with_context([&] { return binder.extend(); }, name)) break;
  }
  return std::move(binder).finish();
}

}  // namespace sanderling
