#include "runtime/program.h"

#include "base/error.h"
#include "ops/control_flow.h"
#include "runtime/variants.h"

namespace sanderling {
namespace {

/// Gives a constant that runs will read memory of its own, unless it is large and can stay mapped.
void settle(Tensor& data, Packer& packer, const Stop& stop) {
  constexpr std::size_t kLargestCopy = 1 << 20;
  if (data.bytes().size() <= kLargestCopy || !is_aligned(data.dtype(), data.bytes().data())) {
    packer.count(std::ssize(data.bytes()));
    data = copy_of(data, stop);
  }
}

std::vector<passes::Placement> place_nodes(Graph& graph, const Backends& backends,
                                           const Stop& stop) {
  if (!backends.device) return std::vector<passes::Placement>(graph.nodes.size());
  const auto refusal = [&](const Node& node) { return backends.device->refusal(node); };
  return passes::partition(graph, refusal, backends.partitioning, stop);
}

}  // namespace

Program compile(const std::shared_ptr<Graph>& graph, const Backends& backends, Packer& packer,
                const Stop& stop) {
  Program program{graph, {}, std::vector<int>(graph->values.size(), -1), backends.device};
  std::vector<passes::Placement> placements = place_nodes(*graph, backends, stop);
  std::vector<int> packed_uses(graph->values.size());
  for (const Node& node : graph->nodes) {
    stop.check();
    Instruction instruction{&node};
    instruction.placement = std::move(placements[program.instructions.size()]);
    const Backend& backend =
        instruction.placement.runs_on_device() ? *backends.device : backends.host;
    instruction.step = with_context([&] { return backend.lower(node, packer, stop); },
                                    [&] { return describe(*graph, node); });
    for (const auto& region : node.regions) {
      instruction.regions.push_back(compile(region, backends, packer, stop));
    }
    if (node.op.as<ops::Deferred>()) instruction.variants = std::make_shared<Variants>();
    for (const int index : instruction.step.packed_inputs) {
      Value* input = node.input(index);
      if (input && ++packed_uses[input->id] == input->uses) input->fact = {input->type()};
    }
    for (const Value* input : node.inputs) {
      if (input) program.last_use[input->id] = static_cast<int>(program.instructions.size());
    }
    program.instructions.push_back(std::move(instruction));
  }
  for (const Value* output : graph->outputs) {
    program.last_use[output->id] = static_cast<int>(program.instructions.size());
  }
  for (Value& value : graph->values) {
    if (value.fact.data && value.uses > 0) settle(*value.fact.data, packer, stop);
  }
  return program;
}

}  // namespace sanderling
