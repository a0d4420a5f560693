#include "runtime/cut.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "graph/copy.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

std::vector<const Value*> find_values(const EntryPoint& entry_point,
                                      const std::vector<std::string>& names) {
  const auto known = named_values(entry_point);
  std::vector<const Value*> values;
  for (const std::string& name : names) {
    const auto found = known.find(name);
    if (found == known.end())
      fail(ErrorCode::kUnknownName, "the model takes and computes no tensor named '{}'", name);
    values.push_back(found->second);
  }
  return values;
}

std::set<const Node*> nodes_between(const EntryPoint& entry_point,
                                    const std::vector<const Value*>& inputs,
                                    std::vector<const Value*> pending) {
  std::set<const Value*> seen(inputs.begin(), inputs.end());
  if (seen.size() < inputs.size())
    fail(ErrorCode::kInvalidArgument, "two of its inputs are the same tensor of the model");
  std::set<const Node*> nodes;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || value->constant() || !seen.insert(value).second) continue;
    if (!value->producer) {
      const std::vector<Value*>& ends = entry_point.graph->inputs;
      fail(ErrorCode::kMissingInput,
           "its outputs need the model's input '{}', which is not connected",
           entry_point.input_names.at(std::ranges::find(ends, value) - ends.begin()));
    }
    nodes.insert(value->producer);
    pending.insert(pending.end(), value->producer->inputs.begin(), value->producer->inputs.end());
  }
  return nodes;
}

Shape suggested_shape(const EntryPoint& entry_point, const std::string& name) {
  const std::size_t place =
      std::ranges::find(entry_point.input_names, name) - entry_point.input_names.begin();
  const bool is_suggested = place < entry_point.suggested_shapes.size();
  return is_suggested ? entry_point.suggested_shapes[place] : Shape();
}

}  // namespace

std::map<std::string, const Value*, std::less<>> named_values(const EntryPoint& entry_point) {
  const Graph& graph = *entry_point.graph;
  std::map<std::string, const Value*, std::less<>> values;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    values.emplace(entry_point.input_names[i], graph.inputs[i]);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    values.emplace(entry_point.output_names[i], graph.outputs[i]);
  for (const Value& value : graph.values) {
    if (!value.name.empty() && value.producer) values.emplace(value.name, &value);
  }
  return values;
}

void check_can_cut(const ImportedModel& model) {
  if (model.variables.empty()) return;
  fail(ErrorCode::kUnsupported, "a model with state, such as '{}', cannot be cut into parts",
       model.variables.front().name);
}

void apply_cut(ImportedModel& model, const Cut& cut) {
  check_can_cut(model);
  std::vector<Signature> signatures;
  for (const EntryPoint& each : model.entry_points) signatures.push_back({each.key});
  const EntryPoint& whole = model.entry_points[find_signature(signatures, cut.signature)];
  const std::vector<const Value*> inputs = find_values(whole, cut.inputs);
  const std::vector<const Value*> outputs = find_values(whole, cut.outputs);
  const std::set<const Node*> nodes = nodes_between(whole, inputs, outputs);

  EntryPoint part = {whole.key, std::make_shared<Graph>(whole.graph->provenance), cut.inputs,
                     cut.outputs};
  Copier copier(*part.graph);
  std::map<const Value*, Value*> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    given[inputs[i]] = copier.input_for(*inputs[i]);
    part.suggested_shapes.push_back(suggested_shape(whole, cut.inputs[i]));
  }
  for (const Node& node : whole.graph->nodes) {
    if (!nodes.contains(&node)) continue;
    copier.copy(node);
    // A node that is needed for one of its outputs may have another that is given.
    for (const Value* output : node.outputs) {
      if (given.contains(output)) copier.substitute(*output, given.at(output));
    }
  }
  for (const Value* output : outputs) copier.output(copier.twin(*output));
  model.entry_points = {std::move(part)};
}

}  // namespace sanderling
