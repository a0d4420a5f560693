/// The parts of ONNX's protobuf messages that the importer reads. Text and data point into the
/// file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/tensor.h"

namespace sanderling::onnx {

struct Property {
  std::string_view key;
  std::string_view value;
};

struct TensorMessage {
  std::string_view name;
  std::int64_t data_type = 0;
  Shape shape;
  /// The elements are in one of the next four, or in an external file.
  std::optional<std::string_view> raw_data;
  std::vector<float> floats;
  std::vector<double> doubles;
  Integers integers;  ///< Also holds booleans, and the bits of 16-bit floats.
  bool is_external = false;
  std::vector<Property> external_data;
};

struct Attribute {
  enum class Kind { kOther, kFloat, kInteger, kString, kTensor, kFloats = 6, kIntegers };
  std::string_view name;
  Kind kind = Kind::kOther;
  float real = 0;
  std::int64_t integer = 0;
  std::string_view bytes;  ///< A string, or a tensor for parse_tensor().
  std::vector<float> reals;
  Integers integers;
};

struct NodeMessage {
  std::string_view name;
  std::string_view type;
  std::string_view domain;  ///< Empty for the standard one.
  std::string_view description;
  std::vector<std::string_view> inputs;  ///< An empty name is an operand left out.
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
};

/// An input or output of a graph.
struct Port {
  std::string_view name;
  std::int64_t data_type = 0;  ///< 0 unless it is a dense tensor.
  std::optional<Shape> shape;  ///< -1 marks a dynamic dimension.
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<std::string_view> sparse_initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct ModelMessage {
  std::optional<std::int64_t> opset;  ///< Of the standard domain.
  std::optional<GraphMessage> graph;
  std::vector<Property> properties;
};

bool looks_like_model(std::span<const std::byte> bytes);
/// Both throw kInvalidModel for bytes that are cut short or are not protobuf.
ModelMessage parse_model(std::span<const std::byte> bytes);
TensorMessage parse_tensor(std::string_view bytes);

}  // namespace sanderling::onnx
