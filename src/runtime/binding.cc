#include "runtime/binding.h"

#include <algorithm>
#include <deque>

#include "backends/memory_plan.h"
#include "base/buffer.h"
#include "base/checked.h"
#include "base/limits.h"
#include "graph/infer.h"
#include "runtime/join_steps.h"

namespace sanderling {
namespace {

bool sizes_are_known(std::span<const Fact> facts) {
  return std::ranges::all_of(facts, [](const Fact& fact) { return all_constant(fact.type.shape); });
}

std::int64_t scratch_for(const Task& task) {
  std::int64_t bytes = task.scratch_bytes;
  for (const Task& phase : task.earlier_phases) bytes = std::max(bytes, phase.scratch_bytes);
  return round_up(bytes, kCacheLine);
}

class Binder {
 public:
  Binder(const Program& program, int begin, std::span<const Tensor> live,
         const BindOptions& options)
      : program_(program),
        live_(live),
        options_(options),
        binding_{begin, begin},
        slots_(program.graph->values.size(), -1) {
    // Most bindings hold the whole Program, but one of many must not take room for all of it.
    if (begin > 0) return;
    binding_.slots.reserve(std::min(slots_.size(), 3 * program.instructions.size()));
    binding_.steps.reserve(program.instructions.size());
  }

  /// Adds the next instruction, unless it must wait for data that the binding computes.
  bool extend() {
    const Instruction& instruction = program_.instructions[binding_.end];
    const Node& node = *instruction.node;
    if (node.op.allocates_outputs()) return false;
    BoundStep step{&node};
    step.instruction = binding_.end;
    step.inputs.reserve(node.inputs.size());
    operands_.clear();
    std::vector<const Fact*>& inputs = operands_;
    for (const Value* input : node.inputs) {
      step.inputs.push_back(input ? slot_of(*input) : -1);
      inputs.push_back(input ? &fact_of(step.inputs.back()) : nullptr);
    }
    std::vector<Fact> outputs = infer(node, inputs);
    if (!sizes_are_known(outputs)) {
      if (binding_.end > binding_.begin) return false;
      // Operand 0 is usually the tensor that the others apply to, and differs in every run.
      reveal_small_operands(std::span(step.inputs).subspan(1));
      if (!sizes_are_known(infer(node, inputs))) reveal_small_operands(step.inputs);
      outputs = infer(node, inputs);
      ensure(sizes_are_known(outputs), "small operands decide a node's sizes");
    }
    add_step(instruction.step, std::move(step), inputs, std::move(outputs));
    ++binding_.end;
    return true;
  }

  int end() const { return binding_.end; }

  Binding finish(const Stop& stop) && {
    find_outgoing();
    binding_.keeps_values = options_.keeps_values;
    join_device_steps(binding_, program_, stop);
    if (!options_.keeps_values) {
      slice_in_place(binding_);
      concatenate_in_place(binding_);
      chain_steps(binding_, options_.threads);
    }
    for (BoundStep& step : binding_.steps) find_locations(step);
    keep_known_elements();
    find_lifetimes();
    find_expiring();
    place_in_arena();
    return std::move(binding_);
  }

 private:
  int next_step() const { return static_cast<int>(binding_.steps.size()); }

  const Fact& fact_of(int slot) const {
    return facts_[slot] ? *facts_[slot] : binding_.slots[slot].value->fact;
  }

  /// Without a fact, the value's own holds.
  int add_slot(const Value& value, std::optional<Fact> fact, Slot::Place place) {
    const int index = static_cast<int>(binding_.slots.size());
    const bool is_packed = !fact && !value.constant();
    Shape shape = is_packed ? Shape() : to_shape(fact ? fact->type.shape : value.shape());
    binding_.slots.push_back({&value, std::move(shape), place, index});
    facts_.push_back(std::move(fact));
    return slots_[value.id] = index;
  }

  int slot_of(const Value& value) {
    if (slots_[value.id] >= 0) return slots_[value.id];
    if (!value.producer && !value.is_input)
      return add_slot(value, std::nullopt, Slot::Place::kConstant);
    Fact fact{{value.encoding(), to_dims(live_[value.id].shape())}};
    return binding_.incoming.emplace_back(add_slot(value, std::move(fact), Slot::Place::kIncoming));
  }

  /// Makes the contents of the first step's sizes, axes and scales part of what the binding
  /// assumes.
  void reveal_small_operands(std::span<const int> operands) {
    for (const int index : operands) {
      if (index < 0 || binding_.slots[index].place != Slot::Place::kIncoming) continue;
      const Slot& slot = binding_.slots[index];
      const Tensor& tensor = live_[slot.value->id];
      if (tensor.size() > kSmallTensor || tensor.dtype() == DType::kString) continue;
      facts_[index] = Fact::of(Tensor::copy_of(tensor), slot.value->encoding().quantization);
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
    bool has_work = false;
    for (const Fact& output : outputs) has_work = has_work || product(output.type.shape) != 0;
    if (lowered.bind && has_work) {
      step.task = lowered.bind({inputs, outputs[0], options_.threads});
      ensure(step.task || lowered.packed_inputs.empty(),
             "a step with packed weights takes any shape");
      if (step.task) count_tables(*step.task);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Slot::Place place = place_for(outputs[i].type);
      step.outputs.push_back(add_slot(*node.outputs[i], std::move(outputs[i]), place));
    }
    if (!has_work) return;
    step.own_output = step.outputs[0];
    binding_.steps.push_back(std::move(step));
  }

  void count_tables(const Task& task) {
    table_bytes_ += task.table_bytes;
    if (table_bytes_ > kMaxTableBytes) {
      fail(ErrorCode::kLimitExceeded,
           "at these sizes the operators' tables of positions take more than the limit of {} MiB",
           kMaxTableBytes >> 20);
    }
  }

  Slot::Place place_for(const Type& type) const {
    const std::int64_t threshold = options_.large_tensor_threshold;
    const bool is_large =
        threshold > 0 && byte_count(type.dtype(), to_shape(type.shape)) >= threshold;
    return is_large || type.dtype() == DType::kString ? Slot::Place::kDynamic : Slot::Place::kArena;
  }

  bool is_needed_later(const Slot& slot) const {
    return program_.last_use[slot.value->id] >= binding_.end;
  }

  void find_outgoing() {
    for (int index = 0; index < std::ssize(binding_.slots); ++index) {
      const Slot& slot = binding_.slots[index];
      const bool is_made_here = slot.value->producer && slot.place != Slot::Place::kIncoming;
      if (!is_made_here || !is_needed_later(slot)) continue;
      binding_.outgoing.push_back(index);
      Slot& root = binding_.slots[slot.root];
      if (root.place == Slot::Place::kArena) root.place = Slot::Place::kDynamic;
    }
    const std::vector<Value*>& outputs = program_.graph->outputs;
    for (int i = 0; i < std::ssize(outputs); ++i) {
      const int slot = slots_[outputs[i]->id];
      if (slot >= 0) binding_.slots[binding_.slots[slot].root].graph_output = i;
    }
  }

  void find_locations(BoundStep& step) const {
    step.locations.reserve(step.inputs.size() + step.outputs.size());
    for (const int input : step.inputs) {
      step.locations.push_back(
          input < 0 ? Location{-1}
                    : Location{binding_.slots[input].root, binding_.slots[input].offset});
    }
    for (const int output : step.outputs) {
      step.locations.push_back({output, step.output_offset});
      step.allocates |= binding_.slots[output].place == Slot::Place::kDynamic &&
                        step.part != BoundStep::Part::kLater;
    }
  }

  void keep_known_elements() {
    const auto keep = [&](int root) {
      if (root < 0 || !facts_[root] || !facts_[root]->data || binding_.slots[root].known) return;
      binding_.slots[root].known = std::make_unique<Tensor>(std::move(*facts_[root]->data));
    };
    for (const BoundStep& step : binding_.steps)
      std::ranges::for_each(step.locations, keep, &Location::root);
    for (const int index : binding_.outgoing) keep(binding_.slots[index].root);
    std::ranges::for_each(binding_.incoming, keep);
    for (int root = 0; options_.keeps_values && root < std::ssize(facts_); ++root) keep(root);
  }

  void find_lifetimes() {
    for (const Slot& slot : binding_.slots)
      lifetimes_.push_back({byte_count(slot.value->dtype(), slot.shape), 0, 0});
    for (int index = 0; index < next_step(); ++index) {
      const BoundStep& step = binding_.steps[index];
      for (const auto& [root, offset] : step.locations) {
        if (root >= 0) lifetimes_[root].last = index;
      }
      for (const int output : step.outputs) {
        if (step.part != BoundStep::Part::kLater) lifetimes_[output].first = index;
      }
      if (step.task)
        binding_.scratch_bytes = std::max(binding_.scratch_bytes, scratch_for(*step.task));
    }
    for (const int index : binding_.outgoing)
      lifetimes_[binding_.slots[index].root].last = next_step();
  }

  void find_expiring() {
    for (const Slot& slot : binding_.slots) {
      const bool is_live =
          slot.place == Slot::Place::kIncoming || slot.place == Slot::Place::kDynamic;
      if (!is_live || is_needed_later(slot)) continue;
      const int last = lifetimes_[slot.root].last;
      (last < next_step() ? binding_.steps[last].expiring : binding_.expiring)
          .push_back(slot.value);
    }
  }

  void place_in_arena() {
    std::vector<std::pair<Lifetime, std::int64_t*>> blocks;
    for (Slot& slot : binding_.slots) {
      if (slot.place == Slot::Place::kArena)
        blocks.emplace_back(lifetimes_[slot.root], &slot.offset);
    }
    for (int index = 0; index < next_step(); ++index) {
      BoundStep& step = binding_.steps[index];
      if (!step.task || step.task->workspace_bytes == 0) continue;
      blocks.emplace_back(Lifetime{step.task->workspace_bytes, index, index},
                          &step.workspace_offset);
    }
    std::ranges::stable_sort(blocks, {}, [](const auto& block) { return block.first.first; });
    std::vector<Lifetime> lifetimes;
    for (const auto& [lifetime, offset] : blocks) lifetimes.push_back(lifetime);
    const MemoryPlan plan = plan_memory(lifetimes);
    for (std::size_t i = 0; i < blocks.size(); ++i) *blocks[i].second = plan.offsets[i];
    binding_.arena_bytes = plan.bytes;
  }

  const Program& program_;
  std::span<const Tensor> live_;
  BindOptions options_;
  Binding binding_;
  std::vector<int> slots_;  // By value id.
  // By slot. A binding outlives these, since freeing them once they are cold costs more than
  // binding.
  std::deque<std::optional<Fact>> facts_;
  std::vector<const Fact*> operands_;
  std::vector<Lifetime> lifetimes_;  // By slot, in steps.
  std::int64_t table_bytes_ = 0;
};

}  // namespace

bool Binding::suits(std::span<const Tensor> live) const {
  return std::ranges::all_of(incoming, [&](int index) {
    const Slot& slot = slots[index];
    const Tensor& tensor = live[slot.value->id];
    return tensor.shape() == slot.shape &&
           (!slot.known || std::ranges::equal(slot.known->bytes(), tensor.bytes()));
  });
}

Binding make_binding(const Program& program, int begin, std::span<const Tensor> live,
                     const BindOptions& options, const Stop& stop) {
  Binder binder(program, begin, live, options);
  const auto name = [&] {
    return describe(*program.graph, *program.instructions[binder.end()].node);
  };
  while (binder.end() < std::ssize(program.instructions)) {
    stop.check();
    if (!with_context([&] { return binder.extend(); }, name)) break;
  }
  return std::move(binder).finish(stop);
}

}  // namespace sanderling
