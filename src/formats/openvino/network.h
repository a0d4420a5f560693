/// What an IR's XML says, checked for its structure and put in an order that can be imported.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/stop.h"
#include "formats/openvino/attributes.h"

namespace sanderling::openvino {

/// A place in Network::tensors.
using TensorId = std::size_t;

/// An output port of a layer. Its type and shape are only what the writer had inferred.
struct Port {
  std::string name;  ///< Unique in its network.
  std::string precision;
  Shape shape;
  std::string layout;  ///< Such as "[N,C,H,W]"; mostly empty.
};

struct Network;

/// A network inside an If, a Loop or a TensorIterator.
struct Body {
  std::string tag;  ///< Such as "then_body".
  std::shared_ptr<const Network> network;
  /// The entries of its port map, and its back edges.
  std::vector<Attributes> inputs;
  std::vector<Attributes> outputs;
  std::vector<Attributes> back_edges;
};

struct Layer {
  std::int64_t id = 0;
  std::string name;
  std::string type;
  std::string version;  ///< Such as "opset8".
  Attributes attributes;
  std::vector<TensorId> inputs = {};
  std::vector<TensorId> outputs = {};
  std::vector<Body> bodies = {};

  /// The number in its version, or 0 for an extension.
  int opset() const;
};

struct Network {
  std::vector<Port> tensors;
  std::vector<Layer> parameters;  ///< In the file's order, as the results are.
  std::vector<Layer> results;
  /// All others that a result or a variable depends on. Each comes after those that it reads, and
  /// the assignments come last.
  std::vector<Layer> layers;
};

struct Document {
  std::int64_t version = 0;
  Network network;
  std::map<std::string, std::string> model_info;
  Attributes conversion;  ///< The options that Model Optimizer recorded.
};

bool looks_like_document(std::span<const std::byte> bytes);
Document parse_document(std::span<const std::byte> bytes, const Stop& stop);

/// Visits Network::layers, and those of their bodies.
void for_each_layer(const Network& network,
                    const std::function<void(const Network&, const Layer&)>& visit);

}  // namespace sanderling::openvino
