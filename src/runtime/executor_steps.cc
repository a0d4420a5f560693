// Running the steps of a binding.
#include <algorithm>

#include "base/checked.h"
#include "graph/evaluate.h"
#include "runtime/executor.h"
#include "runtime/observe/recorder.h"

namespace sanderling {
namespace {

std::byte* address_of(const Tensor& tensor) {
  return const_cast<std::byte*>(tensor.bytes().data());
}

/// The caller's memory for a slot, or null if there is none that a step can write to.
std::byte* destination_for(const Slot& slot, Destinations destinations) {
  if (slot.graph_output < 0 || destinations.empty()) return nullptr;
  const std::span<std::byte> offered = destinations[slot.graph_output];
  const DType dtype = slot.value->dtype();
  const bool fits = std::ssize(offered) >= byte_count(dtype, slot.shape);
  return fits && dtype != DType::kString && is_aligned(dtype, offered.data()) ? offered.data()
                                                                              : nullptr;
}

}  // namespace

void Executor::prepare(std::span<const Tensor> inputs, Destinations destinations) {
  destinations_ = destinations;
  try {
    take_inputs(inputs);
    const Binding& binding = find_binding(0, Stop());
    const WorkingMemory::ArenaLease arena(*environment_.memory, arena_bytes(binding));
    place_slots(binding, arena.data());
    for (const BoundStep& step : binding.steps) {
      allocate_outputs(binding, step);
      for (const Value* value : step.expiring) clear(live_[value->id]);
    }
  } catch (...) {
    drop_live();
    throw;
  }
  drop_live();
}

const Binding& Executor::find_binding(int begin, const Stop& stop) {
  std::list<Binding>& bindings = bindings_[begin];
  const auto found = std::ranges::find_if(bindings, [&](const Binding& binding) {
    return binding.keeps_values == is_captured() && binding.suits(live_);
  });
  if (found != bindings.end()) {
    bindings.splice(bindings.begin(), bindings, found);
  } else {
    const ScopedBudget no_budget(nullptr);  // It holds only sizes and other small constants.
    const BindOptions options = {environment_.workers.threads,
                                 environment_.memory->large_tensor_threshold(), is_captured()};
    if (bindings.size() == kMaxBindings) bindings.pop_back();
    bindings.push_front(make_binding(program_, begin, live_, options, stop));
    if (recorder()) recorder()->skip();
  }
  return bindings.front();
}

/// Each thread's scratch follows the planned part.
std::int64_t Executor::arena_bytes(const Binding& binding) const {
  return checked_add(binding.arena_bytes,
                     checked_multiply(binding.scratch_bytes, environment_.workers.threads));
}

void Executor::run_binding(const Binding& binding, const Stop& stop) {
  const WorkingMemory::ArenaLease arena(*environment_.memory, arena_bytes(binding));
  place_slots(binding, arena.data());
  if (is_watched()) {
    run_watched_steps(binding, arena.data(), stop);
  } else {
    for (const BoundStep& step : binding.steps) {
      run_step(binding, step, arena.data(), stop);
      for (const Value* value : step.expiring) clear(live_[value->id]);
    }
  }
  publish(binding);
}

void Executor::run_step(const Binding& binding, const BoundStep& step, std::byte* arena,
                        const Stop& stop) {
  const auto run = [&] {
    allocate_outputs(binding, step);
    step.task ? run_task(binding, step, arena, stop) : run_reference(binding, step, stop);
  };
  with_context(run, [&] {
    return step.drives_device() ? program_.device->name() : describe(*program_.graph, *step.node);
  });
}

void Executor::place_slots(const Binding& binding, std::byte* arena) {
  addresses_.clear();
  for (const Slot& slot : binding.slots) {
    std::byte* address = nullptr;
    if (slot.place == Slot::Place::kArena) address = arena + slot.offset;
    if (slot.place == Slot::Place::kIncoming) address = address_of(live_[slot.value->id]);
    if (slot.place == Slot::Place::kConstant && slot.constant())
      address = address_of(*slot.constant());
    addresses_.push_back(address);
  }
}

void Executor::allocate_outputs(const Binding& binding, const BoundStep& step) {
  if (!step.allocates) return;
  for (const int index : step.outputs) {
    const Slot& slot = binding.slots[index];
    if (slot.place != Slot::Place::kDynamic) continue;
    Tensor& live = live_[slot.value->id];
    if (const std::byte* destination = destination_for(slot, destinations_)) {
      point(live, slot.value->dtype(), slot.shape, destination, nullptr);
    } else {
      environment_.memory->allocate(*slot.value, live, slot.shape);
    }
    addresses_[index] = address_of(live);
  }
}

void Executor::run_task(const Binding& binding, const BoundStep& step, std::byte* arena,
                        const Stop& stop) {
  task_addresses_.clear();
  for (const auto& [root, offset] : step.locations)
    task_addresses_.push_back(root < 0 ? nullptr : addresses_[root] + offset);
  std::byte* const* outputs = task_addresses_.data() + step.inputs.size();
  const Workers& workers = environment_.workers;
  Recorder* const timer = recorder();
  if (step.drives_device()) {
    return step.task->run(0,
                          {.inputs = task_addresses_.data(),
                           .stop = &stop,
                           .outputs = outputs,
                           .link_times = timer ? timer->device_times(step.links.size()) : nullptr,
                           .device_memory = &environment_.memory->on_device()});
  }
  const auto run_phase = [&](const Task& phase) {
    workers.pool->run(phase.tiles, workers.threads, stop, [&](const Turn& turn) {
      std::byte* scratch = arena + binding.arena_bytes + turn.slot * binding.scratch_bytes;
      Recorder::Shift* shift = timer ? &timer->begin_tile(turn.slot) : nullptr;
      phase.run(turn.tile, {task_addresses_.data(), outputs[0], scratch, &stop,
                            arena + step.workspace_offset, outputs, step.output_pitch, turn.follows,
                            shift ? shift->link_times.data() : nullptr});
      if (shift && turn.slot > 0) shift->end = Clock::now();
    });
  };
  std::ranges::for_each(step.task->earlier_phases, run_phase);
  run_phase(*step.task);
}

void Executor::run_reference(const Binding& binding, const BoundStep& step, const Stop& stop) {
  const std::span<Tensor> operands = operand_list(step.inputs.size() + step.outputs.size());
  auto operand = operands.begin();
  for (const std::vector<int>* indices : {&step.inputs, &step.outputs}) {
    for (const int index : *indices) {
      Tensor& tensor = *operand++;
      if (index < 0) continue;
      const Slot& slot = binding.slots[index];
      const std::int64_t offset = slot.place == Slot::Place::kAlias ? slot.offset : 0;
      // The owner of strings keeps the count of their text.
      const DType dtype = slot.value->dtype();
      const bool counts_text = dtype == DType::kString && slot.place == Slot::Place::kDynamic;
      point(tensor, dtype, slot.shape, addresses_[slot.root] + offset,
            counts_text ? live_[slot.value->id].owner() : nullptr);
    }
  }
  evaluate(*step.node, operands.first(step.inputs.size()), operands.last(step.outputs.size()),
           stop);
  std::ranges::for_each(operands, clear);
  stop.check();
}

/// Makes live what later instructions need, each value under its own shape.
void Executor::publish(const Binding& binding) {
  for (const int index : binding.outgoing) {
    const Slot& slot = binding.slots[index];
    const Slot& root = binding.slots[slot.root];
    const Tensor& holder =
        root.place == Slot::Place::kConstant ? *root.constant() : live_[root.value->id];
    point(live_[slot.value->id], slot.value->dtype(), slot.shape, addresses_[slot.root],
          holder.owner());
  }
  for (const Value* value : binding.expiring) clear(live_[value->id]);
}

}  // namespace sanderling
