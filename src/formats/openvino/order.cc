#include "formats/openvino/order.h"

#include <queue>

#include "formats/refusals.h"

namespace sanderling::openvino {
namespace {

using Places = std::vector<std::size_t>;

/// For each layer that matters, the layers that read it, once for each edge. Others have no entry.
std::map<std::size_t, Places> find_readers(const std::vector<Layer>& layers,
                                           std::size_t tensor_count) {
  Places producers(tensor_count);
  std::map<std::size_t, Places> readers;
  Places pending;
  for (std::size_t place = 0; place < layers.size(); ++place) {
    const Layer& layer = layers[place];
    for (const TensorId id : layer.outputs) producers[id] = place;
    if (layer.type == "Result" || layer.type == "Assign") readers[pending.emplace_back(place)];
  }
  while (!pending.empty()) {
    const std::size_t place = pending.back();
    pending.pop_back();
    for (const TensorId id : layers[place].inputs) {
      const auto [entry, is_new] = readers.try_emplace(producers[id]);
      entry->second.push_back(place);
      if (is_new) pending.push_back(producers[id]);
    }
  }
  return readers;
}

Places sort_layers(const std::vector<Layer>& layers, std::size_t tensor_count) {
  using Turn = std::pair<bool, std::size_t>;
  const std::map<std::size_t, Places> readers = find_readers(layers, tensor_count);
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  Places missing(layers.size());
  for (const auto& [place, ignored] : readers) {
    missing[place] = layers[place].inputs.size();
    if (missing[place] == 0) ready.emplace(false, place);
  }
  Places order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (const std::size_t reader : readers.at(order.back())) {
      if (--missing[reader] == 0) ready.emplace(layers[reader].type == "Assign", reader);
    }
  }
  for (const auto& [place, ignored] : readers) {
    formats::require(missing[place] == 0, "the edges before layer '{}' form a cycle",
                     layers[place].name);
  }
  return order;
}

}  // namespace

Network arrange_layers(std::vector<Layer> layers, std::vector<Port> tensors) {
  const Places order = sort_layers(layers, tensors.size());
  Network network{.tensors = std::move(tensors)};
  for (const Layer& layer : layers) {
    if (layer.type == "Parameter") network.parameters.push_back(layer);
    if (layer.type == "Result") network.results.push_back(layer);
  }
  for (const std::size_t place : order) {
    Layer& layer = layers[place];
    if (layer.type != "Parameter" && layer.type != "Result")
      network.layers.push_back(std::move(layer));
  }
  return network;
}

}  // namespace sanderling::openvino
