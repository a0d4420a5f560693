#include "runtime/cut.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "graph/copy.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

std::vector<const Value*> find_values(const NamedValues& known,
                                      const std::vector<std::string>& names) {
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

/// Metadata describes the first input. So that one stays first, or else its description goes.
std::vector<std::string> lead_with_first_input(std::vector<std::string> inputs,
                                               const EntryPoint& whole, Metadata& metadata) {
  const auto first =
      whole.input_names.empty() ? inputs.end() : std::ranges::find(inputs, whole.input_names[0]);
  if (first != inputs.end()) {
    std::rotate(inputs.begin(), first, first + 1);
  } else {
    metadata = {.labels = metadata.labels,
                .top = metadata.top,
                .multi_label = metadata.multi_label,
                .threshold = metadata.threshold,
                .hierarchical = metadata.hierarchical};
  }
  return inputs;
}

}  // namespace

NamedValues named_values(const EntryPoint& entry_point) {
  const Graph& graph = *entry_point.graph;
  NamedValues values;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    values.emplace(entry_point.input_names[i], graph.inputs[i]);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    values.emplace(entry_point.output_names[i], graph.outputs[i]);
  for (const Value& value : graph.values) {
    if (!value.name.empty() && value.producer) values.emplace(value.name, &value);
  }
  return values;
}

NamedValues named_results(const EntryPoint& entry_point) {
  NamedValues values = named_values(entry_point);
  for (std::size_t i = 0; i < entry_point.output_names.size(); ++i)
    values[entry_point.output_names[i]] = entry_point.graph->outputs[i];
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
  EntryPoint part = {whole.key, std::make_shared<Graph>(whole.graph->provenance),
                     lead_with_first_input(cut.inputs, whole, model.metadata), cut.outputs};
  const std::vector<const Value*> inputs = find_values(named_values(whole), part.input_names);
  const std::vector<const Value*> outputs = find_values(named_results(whole), part.output_names);
  const std::set<const Node*> nodes = nodes_between(whole, inputs, outputs);

  Copier copier(*part.graph);
  std::map<const Value*, Value*> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    given[inputs[i]] = copier.input_for(*inputs[i]);
    part.suggested_shapes.push_back(suggested_shape(whole, part.input_names[i]));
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
