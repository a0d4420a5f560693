#include "analysis/diff/tracer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/diff/nodes.h"
#include "base/error.h"
#include "ops/control_flow.h"
#include "runtime/observe/segment.h"
#include "runtime/varying.h"

namespace sanderling::diffing {
namespace {

bool is_region_of(const Node& node, const Graph* graph) {
  return std::ranges::any_of(node.regions, [&](const auto& each) { return each.get() == graph; });
}

}  // namespace

Tracer::Tracer(const Model::State& model, const Signature& signature, std::int64_t memory_limit)
    : model_(model), signature_(signature), memory_limit_(memory_limit) {}

bool Tracer::enter(const Graph& imported, const std::shared_ptr<const void>& owner) {
  if (++turns_[&imported] > kTracedTurns) {
    trace_.has_skipped_turns = true;
    return false;
  }
  const int frame = static_cast<int>(gathered_.size());
  if (!open_.empty()) gathered_[open_.back()].inner_frames.push_back(frame);
  trace_.frames.push_back({&imported, owner});
  gathered_.push_back({varying_values(imported)});
  open_.push_back(frame);
  return true;
}

void Tracer::receive(const Graph& /*imported*/, const Value& value, Tensor tensor,
                     bool /*recomputed*/) {
  Gathered& gathered = gathered_[open_.back()];
  if (value.type().kind != ValueKind::kTensor || value.constant()) return;
  if (value.fact.contents) trace_.frames[open_.back()].sizes[&value] = tensor;
  if (!gathered.varies[value.id]) return;
  bytes_ += std::ssize(tensor.bytes());
  if (bytes_ > memory_limit_) {
    fail(ErrorCode::kMemoryLimit,
         "the tensors of one run take more than the diff's memory limit of {} bytes; raise it, or "
         "give smaller inputs",
         memory_limit_);
  }
  gathered.tensors[&value] = std::move(tensor);
}

RunTrace Tracer::finish(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  add_inputs(inputs);
  add_frame(0);
  add_outputs(outputs);
  return std::move(trace_);
}

/// A model that preprocesses begins at its own input, and not at the pixels.
void Tracer::add_inputs(std::span<const Tensor> inputs) {
  const Graph& graph = *trace_.frames[0].graph;
  auto& tensors = gathered_[0].tensors;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = signature_.inputs[i].name;
    const Value* value = graph.inputs[i];
    tensors[value] = inputs[i];
    if (name == model_.source.recipe.input) {
      std::erase_if(tensors,
                    [](const auto& each) { return each.first->name.starts_with("preprocess/"); });
      value = &*std::ranges::find(graph.values, name, &Value::name);
    }
    Point point = make_point(0, *value, tensors.at(value));
    point.name = name;
    point.role = Role::kInput;
    point.source = {};
    trace_.inputs.push_back(trace_.frames[0].points[value] = trace_.add(std::move(point)));
    tensors.erase(value);
  }
  for (const int input : trace_.inputs)
    trace_.names.emplace(trace_.points[input].value->name, input);
}

void Tracer::add_frame(int frame) {
  const Graph& graph = *trace_.frames[frame].graph;
  for (const Value* input : graph.inputs) add_value(frame, *input);
  for (const Node& node : graph.nodes) {
    if (!node.regions.empty() || node.op.as<ops::Deferred>()) add_inner_frames(frame, node);
    for (const Value* output : node.outputs) add_value(frame, *output);
  }
  for (const int inner : std::exchange(gathered_[frame].inner_frames, {})) add_frame(inner);
}

/// A deferred node made the first of the frames that are left.
void Tracer::add_inner_frames(int frame, const Node& node) {
  bool is_first = true;
  for (const int inner : std::exchange(gathered_[frame].inner_frames, {})) {
    if (node.regions.empty() ? is_first : is_region_of(node, trace_.frames[inner].graph)) {
      add_frame(inner);
    } else {
      gathered_[frame].inner_frames.push_back(inner);
    }
    is_first = false;
  }
}

void Tracer::add_value(int frame, const Value& value) {
  auto& points = trace_.frames[frame].points;
  if (points.contains(&value) || value.name.empty()) return;
  const auto& tensors = gathered_[frame].tensors;
  if (const auto found = tensors.find(&value); found != tensors.end()) {
    Point point = make_point(frame, value, found->second);
    trace_back(point);
    points[&value] = trace_.add(std::move(point));
    return;
  }
  // What crosses between two graphs is captured in one of them, under the same name.
  const bool crosses = !value.producer || value.producer->op.as<ops::Deferred>();
  if (crosses && trace_.find(value.name) != kNone) points[&value] = trace_.find(value.name);
}

Point Tracer::make_point(int frame, const Value& value, const Tensor& tensor) const {
  Point point = {value.name, tensor, value.encoding(), grid_of(value)};
  point.encoding.dtype = tensor.dtype();
  // ONNX passes quantised tensors between operators as plain integers.
  if (point.grid.dtype == tensor.dtype()) point.encoding = point.grid;
  if (const SourceOperator* source = source_of(*trace_.frames[frame].graph, value))
    point.source = model_.debug_symbols.apply(*source);
  point.frame = frame;
  point.value = &value;
  return point;
}

void Tracer::trace_back(Point& point) const {
  const TraceFrame& frame = trace_.frames[point.frame];
  std::set<const Node*> nodes;
  std::set<int> parents;
  for (std::vector pending = {point.value}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (const auto found = frame.points.find(value); found != frame.points.end()) {
      parents.insert(found->second);
    } else if (value && value->producer && !value->fact.contents &&
               nodes.insert(value->producer).second) {
      pending.insert(pending.end(), value->producer->inputs.begin(), value->producer->inputs.end());
    }
  }
  point.parents.assign(parents.begin(), parents.end());
  for (const Node* node : nodes) {
    const bool varies = gathered_[point.frame].varies[node->output()->id];
    (varies ? point.nodes : point.weight_nodes).push_back(node);
  }
  for (auto* list : {&point.nodes, &point.weight_nodes})
    std::ranges::sort(*list, {}, [](const Node* node) { return node->output()->id; });
  find_original(point);
  point.products = static_cast<int>(
      std::ranges::count_if(point.nodes, [](const Node* node) { return is_product(*node); }));
}

void Tracer::find_original(Point& point) const {
  const auto is_same = [&](int other) {
    return std::ranges::equal(point.tensor.bytes(), trace_.points[other].tensor.bytes());
  };
  const auto all_nodes = [&](bool (*test)(const Node&)) {
    return std::ranges::all_of(point.nodes, [&](const Node* node) { return test(*node); });
  };
  point.is_copy = point.parents.size() == 1 &&
                  (all_nodes(is_copy) || (all_nodes(is_movement) && is_same(point.parents[0])));
  // An operator may give one result twice, as a recurrence does after a single step.
  const int count = static_cast<int>(trace_.points.size());
  for (int sibling = std::max(count - 2, 0); sibling < count && !point.is_copy; ++sibling) {
    const auto& others = trace_.points[sibling].nodes;
    if (std::ranges::find_first_of(point.nodes, others) == point.nodes.end() || !is_same(sibling) ||
        all_nodes(is_movement))
      continue;
    point.parents = {sibling};
    point.nodes = point.weight_nodes = {};
    point.is_copy = true;
  }
}

void Tracer::add_outputs(std::span<const Tensor> outputs) {
  TraceFrame& frame = trace_.frames[0];
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value& value = *frame.graph->outputs[i];
    const std::string& name = signature_.outputs[i].name;
    if (value.type().kind != ValueKind::kTensor) continue;
    const auto found = frame.points.find(&value);
    int place = found == frame.points.end() ? kNone : found->second;
    if (place == kNone || trace_.points[place].role != Role::kInner) {
      Point point = make_point(0, value, outputs[i]);
      point.name = name;
      trace_back(point);
      place = trace_.add(std::move(point));
      frame.points.emplace(&value, place);
    }
    name_output(place, name);
    trace_.outputs.push_back(place);
  }
}

/// An inner tensor that has the name already keeps it.
void Tracer::name_output(int point, const std::string& name) {
  trace_.points[point].role = Role::kOutput;
  if (trace_.names.emplace(name, point).second) trace_.points[point].name = name;
}

}  // namespace sanderling::diffing
