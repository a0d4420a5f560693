// Each side in turn runs all that it can. Running a ready node early never delays another, so no
// order that starts on the same side has fewer turns. Both starts are tried.
#include "passes/cluster.h"

#include <array>
#include <functional>
#include <queue>
#include <utility>

namespace sanderling::passes {
namespace {

struct Dependencies {
  std::vector<std::vector<int>> followers;
  std::vector<int> waits;  // How many each node follows.
};

Dependencies find_dependencies(const Graph& graph) {
  Dependencies found{std::vector<std::vector<int>>(graph.nodes.size())};
  std::vector<int> producers(graph.values.size(), -1);
  int last_ordered = -1;
  for (const Node& node : graph.nodes) {
    const int index = static_cast<int>(found.waits.size());
    found.waits.push_back(0);
    const auto follow = [&](int earlier) {
      if (earlier < 0) return;
      found.followers[earlier].push_back(index);
      ++found.waits[index];
    };
    for (const Value* input : node.inputs) follow(input ? producers[input->id] : -1);
    if (node.op.has_effects() || !node.regions.empty()) follow(std::exchange(last_ordered, index));
    for (const Value* output : node.outputs) producers[output->id] = index;
  }
  return found;
}

struct Turns {
  std::vector<int> order;
  int on_device = 0;
  int in_all = 0;
};

Turns take_turns(const Dependencies& dependencies, std::span<const Affinity> affinities,
                 Affinity side, const Stop& stop) {
  // Within a turn the present order holds, since it keeps tensors short-lived.
  using Ready = std::priority_queue<int, std::vector<int>, std::greater<>>;
  std::array<Ready, 3> queues;
  const auto ready = [&](Affinity affinity) -> Ready& {
    return queues[static_cast<std::size_t>(affinity)];
  };
  std::vector<int> waits = dependencies.waits;
  for (int index = 0; index < std::ssize(waits); ++index) {
    if (waits[index] == 0) ready(affinities[index]).push(index);
  }
  Turns turns;
  Poller poller(stop);
  for (; turns.order.size() < waits.size();
       side = side == Affinity::kHost ? Affinity::kDevice : Affinity::kHost) {
    bool has_worked = false;
    while (!ready(side).empty() || !ready(Affinity::kEither).empty()) {
      Ready& next = ready(Affinity::kEither).empty() ? ready(side) : ready(Affinity::kEither);
      const int index = turns.order.emplace_back(next.top());
      next.pop();
      has_worked |= affinities[index] == side;
      for (const int follower : dependencies.followers[index]) {
        if (--waits[follower] == 0) ready(affinities[follower]).push(follower);
      }
      poller.poll();
    }
    turns.in_all += has_worked ? 1 : 0;
    turns.on_device += has_worked && side == Affinity::kDevice ? 1 : 0;
  }
  return turns;
}

}  // namespace

std::vector<int> cluster(const Graph& graph, std::span<const Affinity> affinities,
                         const Stop& stop) {
  const Dependencies dependencies = find_dependencies(graph);
  Turns host = take_turns(dependencies, affinities, Affinity::kHost, stop);
  Turns device = take_turns(dependencies, affinities, Affinity::kDevice, stop);
  const bool device_starts =
      std::pair(device.on_device, device.in_all) < std::pair(host.on_device, host.in_all);
  return std::move(device_starts ? device.order : host.order);
}

}  // namespace sanderling::passes
