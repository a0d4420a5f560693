#include "runtime/observe/capture_plan.h"

#include <algorithm>
#include <map>

#include "ops/control_flow.h"

namespace sanderling {
namespace {

/// A stage counts instructions from 1. The graph's inputs are there at stage 0.
constexpr int kFromConstants = -1;

struct Holder {
  const Value* value = nullptr;
  Permutation permutation = {};
  int stage = kFromConstants;
};

/// By id in the imported graph. A value that no optimised one holds has only its stage: the latest
/// of those that it is computed from.
std::vector<Holder> find_holders(const Program& program) {
  const Graph& graph = *program.graph;
  std::vector<Holder> holders(graph.imported->values.size());
  const auto offer = [&](const Value* value, int stage) {
    if (value->id < std::ssize(holders)) holders[value->id] = {value, {}, stage};
    const auto& [origin, permutation] = value->origin;
    if (origin && !holders[origin->id].value) holders[origin->id] = {value, permutation, stage};
  };
  for (const Value* input : graph.inputs) offer(input, 0);
  int stage = 0;
  for (const Node& node : graph.nodes) {
    ++stage;
    for (const Value* output : node.outputs) offer(output, stage);
  }
  for (const Node& node : graph.imported->nodes) {
    int latest = kFromConstants;
    for (const Value* input : node.inputs) {
      if (input && !input->constant()) latest = std::max(latest, holders[input->id].stage);
    }
    for (const Value* output : node.outputs) {
      if (!holders[output->id].value) holders[output->id].stage = latest;
    }
  }
  return holders;
}

void match_regions(const Graph& imported, const Selection& selection, CapturePlan& plan) {
  for (const Node& node : imported.nodes) {
    plan.has_deferred |= node.op.as<ops::Deferred>() != nullptr;
    for (const auto& region : node.regions) {
      for (const Value& value : region->values) {
        for (const std::size_t place : selection.match(*region, value)) plan.matched.insert(place);
      }
      match_regions(*region, selection, plan);
    }
  }
}

/// One segment for each stage. What comes from weights alone has one each, to be held in turn.
void add_segments(const Graph& imported, const std::vector<Holder>& holders, CapturePlan& plan) {
  std::map<int, std::vector<const Value*>> groups;
  for (const Value& value : imported.values) {
    if (!plan.is_wanted[value.id] || value.constant() || holders[value.id].value) continue;
    const int stage = holders[value.id].stage;
    groups[stage == kFromConstants ? value.id - static_cast<int>(holders.size()) : stage].push_back(
        &value);
  }
  std::vector<bool> is_recomputed(holders.size());
  const auto is_given = [&](const Value& value) {
    return holders[value.id].value != nullptr || is_recomputed[value.id];
  };
  for (auto& [stage, values] : groups) {
    // Only dead code can lie behind a loop that the run does not hold.
    if (!Segment(imported, values, is_given).can_run()) {
      std::erase_if(values,
                    [&](const Value* x) { return !Segment(imported, {x}, is_given).can_run(); });
    }
    if (values.empty()) continue;
    for (const Value* input : plan.segments.emplace_back(imported, values, is_given).inputs())
      plan.readers[input->id].push_back(plan.segments.size() - 1);
    for (const Value* value : values) is_recomputed[value->id] = stage >= 0;
  }
}

}  // namespace

CapturePlan::CapturePlan(const Program& program, const Selection& selection)
    : patterns(selection.patterns()), holdings(program.graph->values.size()) {
  const Graph& imported = *program.graph->imported;
  is_wanted.resize(imported.values.size());
  readers.resize(imported.values.size());
  for (const Value& value : imported.values) {
    names.insert(value.name);
    // The deferred graph gives these itself.
    if (value.producer && value.producer->op.as<ops::Deferred>()) continue;
    const std::vector<std::size_t> places = selection.match(imported, value);
    matched.insert(places.begin(), places.end());
    is_wanted[value.id] = !places.empty();
    if (is_wanted[value.id] && value.constant()) constants.push_back(&value);
  }
  match_regions(imported, selection, *this);
  const std::vector<Holder> holders = find_holders(program);
  add_segments(imported, holders, *this);
  for (const Value& value : imported.values) {
    const Holder& holder = holders[value.id];
    if (holder.value && !value.constant() && (is_wanted[value.id] || !readers[value.id].empty()))
      holdings[holder.value->id].push_back({&value, holder.permutation});
  }
}

}  // namespace sanderling
