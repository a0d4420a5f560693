/// The parts of ONNX's protobuf messages that the importer reads. Text and data point into the
/// file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/tensor.h"
#include "graph/type.h"

namespace sanderling::onnx {

struct Property {
  std::string_view key;
  std::string_view value;
};

struct TensorMessage {
  std::string_view name;
  std::int64_t data_type = 0;
  Shape shape;
  /// The elements are in one of the next five, or in an external file.
  std::optional<std::string_view> raw_data;
  std::vector<float> floats;
  std::vector<double> doubles;
  Integers integers;  ///< Also holds booleans, and the bits of 16-bit floats.
  std::vector<std::string_view> strings;
  bool is_external = false;
  std::vector<Property> external_data;
};

/// A tensor of zeros, but for `values` at `indices`.
struct SparseTensorMessage {
  TensorMessage values;  ///< Has the name.
  TensorMessage indices;
  Shape shape;
};

/// A declared type. For a sequence or an optional, the members describe the tensors inside.
struct TypeMessage {
  std::optional<ValueKind> kind;  ///< None if undeclared, or if `other` is set.
  std::string_view other;         ///< Names a type that no value here can have, such as "a map".
  std::int64_t data_type = 0;
  std::optional<Shape> shape;  ///< -1 marks a dynamic dimension.
};

struct GraphMessage;

struct Attribute {
  enum class Kind {
    kOther,
    kFloat,
    kInteger,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kIntegers,
    kStrings,
    kSparseTensor = 11,
    kType = 13,
  };
  std::string_view name;
  Kind kind = Kind::kOther;
  float real = 0;
  std::int64_t integer = 0;
  std::string_view bytes;  ///< A string, or a message for one of the parse functions below.
  std::vector<float> reals;
  Integers integers;
  std::vector<std::string_view> strings;
  std::shared_ptr<GraphMessage> graph;
  /// In a function: the attribute of the call that gives this one's value.
  std::string_view reference;
};

/// Versions by domain. The standard domain's name is empty.
using Opsets = std::map<std::string_view, std::int64_t>;

struct NodeMessage {
  std::string_view name;
  std::string_view type;
  std::string_view domain;  ///< Empty for the standard one.
  std::string_view overload;
  std::string_view description;
  /// These two are among the properties that PyTorch's exporter leaves.
  std::string_view name_scopes;
  std::string_view stack_trace;
  std::vector<std::string_view> inputs;  ///< An empty name is an operand left out.
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
  /// Those of the function that the node came from, or null for the model's.
  const Opsets* opsets = nullptr;
  // link() fills in the rest.
  std::vector<std::string_view> captures;  ///< What its subgraphs read from outside themselves.
  std::vector<bool> used_outputs;
};

/// An input or output of a graph.
struct Port {
  std::string_view name;
  TypeMessage type;
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<SparseTensorMessage> sparse_initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string_view> captures;  ///< From link(): what it reads but does not define.
};

struct FunctionMessage {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Attribute> defaults;
  std::vector<NodeMessage> nodes;
  Opsets opsets;
};

struct ModelMessage {
  Opsets opsets;
  std::optional<GraphMessage> graph;
  std::vector<FunctionMessage> functions;
  std::vector<Property> properties;
};

bool looks_like_model(std::span<const std::byte> bytes);
/// These throw kInvalidModel for bytes that are cut short or are not protobuf.
ModelMessage parse_model(std::span<const std::byte> bytes);
TensorMessage parse_tensor(std::string_view bytes);
SparseTensorMessage parse_sparse_tensor(std::string_view bytes);
TypeMessage parse_type(std::string_view bytes);

}  // namespace sanderling::onnx
