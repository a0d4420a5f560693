#include "passes/partition.h"

#include <algorithm>
#include <deque>
#include <set>

#include "ops/cost.h"
#include "ops/quantize.h"
#include "ops/shape.h"
#include "passes/cluster.h"

namespace sanderling::passes {
namespace {

/// What a trip to the device and each byte on it cost, in the operations that the host could have
/// done meanwhile. They are low estimates, so that only plain losses are kept back.
constexpr double kFlopsPerTrip = 500'000;
constexpr double kFlopsPerByte = 4;
/// Stands for a size that only a run can tell.
constexpr std::int64_t kGuessedSize = 32;

bool only_relabels(const Node& node) {
  return node.op.as<ops::Reshape>() || node.op.as<ops::Reinterpret>();
}

bool has_few_elements(const Value& value) {
  const Dim count = product(value.shape());
  return value.type().is_ranked_tensor() && count.is_constant() && count.value() <= kSmallTensor;
}

/// Whether binding computes the node. `is_known` tells that of earlier values, by id.
bool follows_from_sizes(const Node& node, const std::vector<bool>& is_known) {
  if (node.op.as<ops::ShapeOf>()) return true;
  if (node.op.allocates_outputs() || node.outputs.size() != 1) return false;
  return has_few_elements(*node.output()) && std::ranges::all_of(node.inputs, [&](const Value* x) {
           return !x || is_known[x->id] || (x->constant() && has_few_elements(*x));
         });
}

std::vector<Placement> ask_device(const Graph& graph, const Refusal& refusal, const Stop& stop) {
  std::vector<Placement> placements;
  std::vector<bool> is_known(graph.values.size());
  for (const Node& node : graph.nodes) {
    stop.check();
    Placement& placement = placements.emplace_back();
    const bool computes_sizes = follows_from_sizes(node, is_known);
    if (computes_sizes) is_known[node.output()->id] = true;
    placement.is_free = computes_sizes || only_relabels(node);
    placement.reason = placement.is_free ? "it only reshapes, or computes sizes" : refusal(node);
    placement.is_supported = placement.reason.empty();
  }
  return placements;
}

void reorder(Graph& graph, std::vector<Placement>& placements, const Stop& stop) {
  std::vector<Affinity> affinities;
  std::vector<std::list<Node>::iterator> nodes;
  for (auto node = graph.nodes.begin(); node != graph.nodes.end(); ++node) {
    const Placement& placement = placements[nodes.size()];
    const Affinity side = placement.is_supported ? Affinity::kDevice : Affinity::kHost;
    affinities.push_back(placement.is_free ? Affinity::kEither : side);
    nodes.push_back(node);
  }
  std::vector<Placement> reordered;
  for (const int index : cluster(graph, affinities, stop)) {
    graph.nodes.splice(graph.nodes.end(), graph.nodes, nodes[index]);
    reordered.push_back(std::move(placements[index]));
  }
  placements = std::move(reordered);
}

/// Numbers the stretches of supported nodes, and returns their count.
int number_partitions(std::vector<Placement>& placements) {
  int count = 0;
  bool is_open = false;
  for (Placement& placement : placements) {
    if (placement.is_free) continue;
    const bool goes = placement.reason.empty();
    if (goes && !is_open) ++count;
    is_open = goes;
    placement.partition = goes ? count - 1 : -1;
  }
  return count;
}

Fact guess_sizes(const Value& value) {
  Fact fact{value.type()};
  for (Dim& size : fact.type.shape) size = size.is_constant() ? size : kGuessedSize;
  return fact;
}

double guess_elements(const Value& value) {
  double count = 1;
  for (const Dim& size : guess_sizes(value).type.shape) count *= static_cast<double>(size.value());
  return count;
}

double guess_flops(const Node& node) {
  std::deque<Fact> facts;
  std::vector<const Fact*> inputs;
  for (const Value* input : node.inputs)
    inputs.push_back(input ? &facts.emplace_back(guess_sizes(*input)) : nullptr);
  const std::int64_t flops = ops::count_flops(node, inputs, guess_sizes(*node.output()).type);
  return std::max(static_cast<double>(flops), guess_elements(*node.output()));
}

/// For each partition, its work less what its transfers cost.
std::vector<double> estimate_gains(const Graph& graph, const std::vector<Placement>& placements,
                                   int count) {
  std::vector<double> gains(count, -kFlopsPerTrip);
  std::vector<const Value*> holders;  // By id: the value in whose memory each lies.
  for (const Value& value : graph.values) holders.push_back(&value);
  std::vector<int> homes(graph.values.size(), -1);
  std::set<std::pair<int, int>> transfers;
  const auto read = [&](const Value* operand, int reader) {
    const Value* value = operand ? holders[operand->id] : nullptr;
    if (!value || value->constant() || homes[value->id] == reader) return;
    for (const int side : {homes[value->id], reader}) {
      if (side >= 0 && transfers.emplace(side, value->id).second)
        gains[side] -= kFlopsPerByte * sizeof(float) * guess_elements(*value);
    }
  };
  auto placement = placements.begin();
  for (const Node& node : graph.nodes) {
    const auto& [partition, is_free, is_supported, reason] = *placement++;
    if (only_relabels(node)) holders[node.output()->id] = holders[node.input(0)->id];
    if (is_free) continue;
    for (const Value* input : node.inputs) read(input, partition);
    if (partition < 0) continue;
    homes[node.output()->id] = partition;
    gains[partition] += guess_flops(node);
  }
  for (const Value* output : graph.outputs) read(output, -1);
  return gains;
}

/// Each free node goes with the node before it. Those at the start go with the first after them.
void place_free_nodes(std::vector<Placement>& placements) {
  const auto first = std::ranges::find(placements, false, &Placement::is_free);
  int partition = first == placements.end() ? -1 : first->partition;
  for (Placement& placement : placements) {
    if (!placement.is_free) partition = placement.partition;
    placement.partition = partition;
    if (partition >= 0) placement.reason.clear();
  }
}

}  // namespace

std::vector<Placement> partition(Graph& graph, const Refusal& refusal,
                                 const PartitionOptions& options, const Stop& stop) {
  std::vector<Placement> placements = ask_device(graph, refusal, stop);
  if (options.clustering) reorder(graph, placements, stop);
  const int count = number_partitions(placements);
  if (!options.offload_small) {
    const std::vector<double> gains = estimate_gains(graph, placements, count);
    for (Placement& placement : placements) {
      if (placement.partition >= 0 && gains[placement.partition] < 0)
        placement.reason = "its partition is too small to repay the transfers";
    }
    number_partitions(placements);
  }
  place_free_nodes(placements);
  return placements;
}

}  // namespace sanderling::passes
