#include "runtime/observe/step_cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "ops/cost.h"
#include "runtime/plan_report.h"

namespace sanderling {
namespace {

std::vector<int> instructions_of(const BoundStep& step) {
  return step.links.empty() ? std::vector{step.instruction} : step.links;
}

/// For each instruction of the binding, the one with a step that stands for it. -1 if there is
/// none.
std::vector<int> find_stand_ins(const Program& program, const Binding& binding) {
  std::vector<int> stand_ins(binding.end - binding.begin, -1);
  for (const BoundStep& step : binding.steps) {
    for (const int index : instructions_of(step)) stand_ins[index - binding.begin] = index;
  }
  std::unordered_map<const Node*, int> by_node;
  for (int index = binding.begin; index < binding.end; ++index) {
    const Node* node = program.instructions[index].node;
    int& stand_in = stand_ins[index - binding.begin];
    const auto feeder = by_node.find(node->input(0) ? node->input(0)->producer : nullptr);
    if (stand_in < 0 && feeder != by_node.end()) stand_in = feeder->second;
    by_node[node] = stand_in;
  }
  int next = binding.steps.empty() ? -1 : binding.steps.back().instruction;
  for (auto place = stand_ins.rbegin(); place != stand_ins.rend(); ++place)
    next = *place = *place < 0 ? next : *place;
  return stand_ins;
}

void count_bytes(StepInfo& info) {
  for (const std::vector<TensorType>* list : {&info.inputs, &info.outputs}) {
    for (const TensorType& type : *list) info.bytes += byte_count(type.dtype, type.shape);
  }
}

StepInfo measure_step(const Node& node, const std::vector<const Slot*>& slots) {
  StepInfo info;
  std::deque<Fact> facts;
  const auto fact_of = [&](const Value* value, std::vector<TensorType>& list) -> const Fact* {
    if (!value) return nullptr;
    const bool is_constant = !value->producer && !value->is_input;
    const Shape shape = is_constant ? to_shape(value->shape()) : slots[value->id]->shape;
    list.push_back({value->dtype(), shape});
    return &facts.emplace_back(Fact{{value->encoding(), to_dims(shape)}});
  };
  std::vector<const Fact*> inputs;
  for (const Value* input : node.inputs) inputs.push_back(fact_of(input, info.inputs));
  for (const Value* output : node.outputs) fact_of(output, info.outputs);
  info.flops = ops::count_flops(node, inputs, facts[info.inputs.size()].type);
  count_bytes(info);
  return info;
}

}  // namespace

StepCards::StepCards(const Program& program, Recorder& recorder, const DebugSymbols& symbols)
    : program_(program), recorder_(recorder), symbols_(symbols) {
  const Graph& imported = *program.graph->imported;
  for (const Node& node : imported.nodes) {
    for (const SourceOperator* source : imported.provenance->list({node.sources}))
      kinds_.emplace(source, node.op.name());
  }
}

std::vector<const SourceOperator*> StepCards::sources_of(int instruction) const {
  const Node& node = *program_.instructions[instruction].node;
  std::vector<const SourceOperator*> sources = step_sources(*program_.graph, node);
  std::ranges::stable_partition(sources, [&](const SourceOperator* source) {
    return kinds_.contains({source, node.op.name()});
  });
  return sources;
}

StepCard StepCards::make_card(int instruction, StepInfo info,
                              const std::vector<const SourceOperator*>& further) const {
  std::vector<const SourceOperator*> sources = sources_of(instruction);
  // Glue on an input belongs to the operator that it prepares for.
  for (int next = instruction + 1; sources.empty() && next < std::ssize(program_.instructions);
       ++next) {
    sources = sources_of(next);
    sources.resize(std::min<std::size_t>(sources.size(), 1));
  }
  sources.insert(sources.end(), further.begin(), further.end());
  const passes::Placement& placement = program_.instructions[instruction].placement;
  if (placement.is_supported) info.supported_devices.push_back(program_.device->name());
  if (placement.runs_on_device()) info.device = program_.device->name();
  info.reason = placement.reason;
  std::set<const SourceOperator*> seen;
  for (const SourceOperator* source : sources) {
    if (seen.insert(source).second) info.sources.push_back(symbols_.apply(*source));
  }
  const std::string key = fmt::format("{} {} {}", instruction, info.kernel,
                                      sources.empty() ? "" : sources.front()->path);
  return recorder_.make_card(key, std::move(info));
}

StepCard StepCards::transfer_card(const Binding& binding, const BoundStep& step) const {
  StepInfo info = {.kernel = "transfer", .device = program_.device->name()};
  info.supported_devices = {info.device};
  const auto type_of = [&](int slot) {
    return TensorType{binding.slots[slot].value->dtype(), binding.slots[slot].shape};
  };
  for (const int input : step.inputs) info.inputs.push_back(type_of(input));
  for (const int output : step.outputs) info.outputs.push_back(type_of(output));
  count_bytes(info);
  const std::vector<const SourceOperator*> last = sources_of(step.instruction);
  const std::string key =
      fmt::format("{} transfer {}", step.instruction, last.empty() ? "" : last.front()->path);
  return recorder_.make_card(key, std::move(info));
}

std::vector<std::vector<StepCard>> StepCards::describe(const Binding& binding) const {
  std::vector<const Slot*> slots(program_.graph->values.size());
  for (const Slot& slot : binding.slots) slots[slot.value->id] = &slot;
  std::map<int, std::vector<const SourceOperator*>> further;
  int index = binding.begin;
  for (const int stand_in : find_stand_ins(program_, binding)) {
    if (stand_in != index) {
      for (const SourceOperator* source : sources_of(index)) further[stand_in].push_back(source);
    }
    ++index;
  }
  std::vector<std::vector<StepCard>> cards;
  for (const BoundStep& step : binding.steps) {
    cards.emplace_back();
    for (const int link : instructions_of(step)) {
      const Instruction& instruction = program_.instructions[link];
      StepInfo info = measure_step(*instruction.node, slots);
      info.reference = !step.task;
      info.kernel = step.task ? instruction.step.kernel : reference_kernel(*instruction.node);
      cards.back().push_back(make_card(link, std::move(info), further[link]));
    }
    if (step.drives_device()) cards.back().push_back(transfer_card(binding, step));
  }
  return cards;
}

const StepCard& StepCards::describe(int instruction, std::span<const Tensor> operands) {
  const Node& node = *program_.instructions[instruction].node;
  StepInfo info;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool is_input = i < node.inputs.size();
    const Value* value = is_input ? node.inputs[i] : node.outputs[i - node.inputs.size()];
    if (value && value->type().kind == ValueKind::kTensor)
      (is_input ? info.inputs : info.outputs).push_back({operands[i].dtype(), operands[i].shape()});
  }
  count_bytes(info);
  StepCard& card = unplanned_[instruction];
  if (card.info && card.info->bytes == info.bytes) return card;
  info.reference = node.regions.empty() && !node.op.has_effects();
  info.kernel = info.reference ? reference_kernel(node) : std::string(node.op.name());
  return card = make_card(instruction, std::move(info), {});
}

}  // namespace sanderling
