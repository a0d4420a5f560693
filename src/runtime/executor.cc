#include "runtime/executor.h"

#include <algorithm>

#include "base/checked.h"

namespace sanderling {

Executor::Executor(const Program& program, Workers workers)
    : program_(program), workers_(workers), live_(program.graph->values.size()) {}

std::vector<Tensor> Executor::run(std::span<const Tensor> inputs, const Stop& stop) {
  stop.check();
  try {
    take_inputs(inputs);
    for (int next = 0; next < std::ssize(program_.instructions);) {
      if (program_.instructions[next].node->op.allocates_outputs()) {
        run_unplanned(next++, stop);
        continue;
      }
      const Binding& binding = find_binding(next, stop);
      run_binding(binding, stop);
      next = binding.end;
    }
    std::vector<Tensor> results;
    for (const Value* output : program_.graph->outputs) results.push_back(tensor_of(*output));
    for (const Value* value : program_.graph->outputs) live_[value->id] = {};
    for (const Value* value : program_.graph->inputs) live_[value->id] = {};
    return results;
  } catch (...) {
    std::ranges::fill(live_, Tensor());
    throw;
  }
}

std::size_t Executor::binding_count() const {
  std::size_t count = 0;
  for (const auto& [begin, bindings] : bindings_) count += bindings.size();
  return count;
}

void Executor::take_inputs(std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& value = *program_.graph->inputs[i];
    if (!may_be_equal(value.shape(), to_dims(inputs[i].shape()))) {
      fail(ErrorCode::kWrongShape, "input {} of a subgraph has shape {}, not {}", i,
           to_string(inputs[i].shape()), to_string(value.shape()));
    }
    live_[value.id] = inputs[i];
  }
}

const Binding& Executor::find_binding(int begin, const Stop& stop) {
  std::list<Binding>& bindings = bindings_[begin];
  const auto found =
      std::ranges::find_if(bindings, [&](const Binding& b) { return b.suits(live_); });
  if (found != bindings.end()) {
    bindings.splice(bindings.begin(), bindings, found);
  } else {
    bindings.push_front(make_binding(program_, begin, live_, workers_.threads, stop));
    if (bindings.size() > kMaxBindings) bindings.pop_back();
  }
  return bindings.front();
}

void Executor::run_binding(const Binding& binding, const Stop& stop) {
  place_slots(binding);
  for (const BoundStep& step : binding.steps) {
    with_context(
        [&] { step.task ? run_task(binding, step, stop) : run_reference(binding, step, stop); },
        [&] { return describe(*program_.graph, *step.node); });
  }
  for (const int index : binding.outgoing) {
    const Slot& slot = binding.slots[index];
    const Slot& root = binding.slots[slot.root];
    const bool is_constant = root.place == Slot::Place::kConstant;
    live_[slot.value->id] =
        reshaped(is_constant ? *root.fact.data : live_[root.value->id], slot.shape);
  }
  for (const Slot& slot : binding.slots) {
    if (slot.place == Slot::Place::kIncoming || slot.place == Slot::Place::kOutgoing) {
      release_unless_needed(*slot.value, binding.end);
    }
  }
}

void Executor::place_slots(const Binding& binding) {
  arena_.reserve(binding.arena_bytes);
  scratch_.reserve(checked_multiply(binding.scratch_bytes, workers_.threads));
  addresses_.clear();
  for (const Slot& slot : binding.slots) {
    const std::byte* address = nullptr;
    Tensor& live = live_[slot.value->id];
    switch (slot.place) {
      case Slot::Place::kOutgoing:
        live = allocate_tensor(slot.value->dtype(), slot.shape);
        [[fallthrough]];
      case Slot::Place::kIncoming: address = live.bytes().data(); break;
      case Slot::Place::kConstant:
        address = slot.fact.data ? slot.fact.data->bytes().data() : nullptr;
        break;
      case Slot::Place::kArena: address = arena_.data() + slot.offset; break;
      case Slot::Place::kAlias: address = addresses_[slot.root]; break;
    }
    addresses_.push_back(const_cast<std::byte*>(address));
  }
}

void Executor::run_task(const Binding& binding, const BoundStep& step, const Stop& stop) {
  operands_.clear();
  for (const int slot : step.inputs) operands_.push_back(slot < 0 ? nullptr : addresses_[slot]);
  std::byte* output = addresses_[step.outputs[0]];
  workers_.pool->run(step.task->tiles, workers_.threads, stop, [&](std::int64_t tile, int thread) {
    std::byte* scratch = scratch_.data() + thread * binding.scratch_bytes;
    step.task->run(tile, {operands_.data(), output, scratch, &stop});
  });
}

void Executor::run_reference(const Binding& binding, const BoundStep& step, const Stop& stop) {
  const auto operands = [&](const std::vector<int>& indices) {
    std::vector<Operand> list(indices.size());
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < 0) continue;
      const Slot& slot = binding.slots[indices[i]];
      const Type& type = slot.fact.type;
      const std::span bytes(addresses_[indices[i]], byte_count(type.dtype(), slot.shape));
      list[i] = {Tensor(TensorView(type.dtype(), slot.shape, bytes), nullptr), &type.encoding};
    }
    return list;
  };
  std::vector<Operand> outputs = operands(step.outputs);
  evaluate(*step.node, operands(step.inputs), outputs, stop);
  stop.check();
}

void Executor::run_unplanned(int index, const Stop& stop) {
  const Instruction& instruction = program_.instructions[index];
  const Node& node = *instruction.node;
  std::vector<Operand> inputs;
  for (const Value* input : node.inputs) {
    inputs.push_back(input ? Operand{tensor_of(*input), &input->encoding()} : Operand{});
  }
  const auto run_region = [&](int region, std::span<const Tensor> arguments) {
    std::unique_ptr<Executor>& executor = regions_[&instruction.regions[region]];
    if (!executor) executor = std::make_unique<Executor>(instruction.regions[region], workers_);
    return executor->run(arguments, stop);
  };
  std::vector<Operand> outputs(node.outputs.size());
  EvalContext context(node, inputs, outputs, stop, run_region);
  with_context([&] { node.op.reference(context); },
               [&] { return describe(*program_.graph, node); });
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value& output = *node.outputs[i];
    if (program_.last_use[output.id] > index) live_[output.id] = std::move(outputs[i].tensor);
  }
  for (const Value* input : node.inputs) {
    if (input) release_unless_needed(*input, index + 1);
  }
}

const Tensor& Executor::tensor_of(const Value& value) const {
  return value.producer || value.is_input ? live_[value.id] : *value.constant();
}

void Executor::release_unless_needed(const Value& value, int next_instruction) {
  if (program_.last_use[value.id] < next_instruction) live_[value.id] = {};
}

}  // namespace sanderling
