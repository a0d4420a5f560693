#include "runtime/plan_report.h"

#include <algorithm>
#include <utility>

#include "graph/infer.h"
#include "ops/cost.h"

namespace sanderling {
namespace {

std::vector<std::string> source_names(const Graph& graph, const Node& node) {
  std::vector<std::string> names;
  for (const SourceOperator* source : step_sources(graph, node)) names.push_back(source->name);
  return names;
}

std::vector<const Fact*> operand_facts(const Node& node, std::span<const Fact> facts) {
  std::vector<const Fact*> operands;
  for (const Value* input : node.inputs) operands.push_back(input ? &facts[input->id] : nullptr);
  return operands;
}

bool runs_on_reference(const Step& step, std::span<const Fact* const> inputs, const Fact& output) {
  if (step.is_alias) return false;
  if (!step.bind) return true;
  const auto is_sized = [](const Fact* fact) { return !fact || all_constant(fact->type.shape); };
  const bool can_bind =
      std::ranges::all_of(inputs, is_sized) && is_sized(&output) && product(output.type.shape) != 0;
  return can_bind && !step.bind({inputs, output, 1});
}

PlanStep report_step(const Graph& graph, const Instruction& instruction,
                     std::span<const Fact* const> inputs, const Fact& output) {
  const Node& node = *instruction.node;
  PlanStep step{instruction.step.kernel, false, source_names(graph, node), output.type.dtype(),
                to_shape(output.type.shape)};
  if (output.data) {
    step.kernel = "constant";
  } else if (!node.regions.empty() || node.op.has_effects()) {
    step.kernel = node.op.name();
  } else {
    step.flops = ops::count_flops(node, inputs, output.type);
    step.reference = runs_on_reference(instruction.step, inputs, output);
    if (step.reference) step.kernel = reference_kernel(node);
  }
  return step;
}

/// `partitions` counts those of the whole plan, since each region numbers its own.
void report(const Program& program, std::span<const Shape> input_shapes,
            std::vector<PlanStep>& steps, int& partitions) {
  const std::vector<Fact> facts = infer_program(program, input_shapes);
  int previous = -1;
  for (const Instruction& instruction : program.instructions) {
    const Node& node = *instruction.node;
    PlanStep& step =
        steps.emplace_back(report_step(*program.graph, instruction, operand_facts(node, facts),
                                       node.outputs.empty() ? Fact() : facts[node.output()->id]));
    const passes::Placement& placement = instruction.placement;
    step.reason = placement.reason;
    if (placement.partition >= 0) {
      if (std::exchange(previous, placement.partition) != placement.partition) ++partitions;
      step.device = program.device->name();
      step.partition = partitions - 1;
    }
    for (const Program& region : instruction.regions) report(region, {}, steps, partitions);
  }
}

}  // namespace

std::vector<const SourceOperator*> step_sources(const Graph& graph, const Node& node) {
  const Node* owner = &node;
  while (owner->sources == Sources::kNone && owner->input(0) && owner->input(0)->producer) {
    owner = owner->input(0)->producer;
  }
  std::vector<Sources> sets = {owner->sources};
  for (const Value* input : node.inputs) {
    if (input && !input->producer) sets.push_back(input->sources);
  }
  return graph.provenance->list(sets);
}

std::string reference_kernel(const Node& node) {
  return fmt::format("reference_{}", node.op.name());
}

std::vector<Fact> infer_program(const Program& program, std::span<const Shape> input_shapes) {
  const Graph& graph = *program.graph;
  std::vector<Fact> facts;
  for (const Value& value : graph.values) facts.push_back(value.fact);
  for (std::size_t i = 0; i < input_shapes.size(); ++i) {
    element_count(input_shapes[i]);
    Type& type = facts[graph.inputs[i]->id].type;
    type = {type.encoding, to_dims(input_shapes[i])};
  }
  for (const Node& node : graph.nodes) {
    std::vector<Fact> outputs =
        with_context([&] { return infer(node, operand_facts(node, facts)); },
                     [&] { return describe(graph, node); });
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      facts[node.outputs[i]->id] = std::move(outputs[i]);
    }
  }
  return facts;
}

std::vector<PlanStep> report_steps(const Program& program, std::span<const Shape> input_shapes) {
  std::vector<PlanStep> steps;
  int partitions = 0;
  report(program, input_shapes, steps, partitions);
  return steps;
}

}  // namespace sanderling
