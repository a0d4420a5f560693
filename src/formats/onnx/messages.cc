#include "formats/onnx/messages.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>

#include "base/limits.h"
#include "formats/node_limit.h"
#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

using Field = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// protozero asserts that a field is read as its wire type, so each case names both.
constexpr std::uint32_t varint(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::varint);
}
constexpr std::uint32_t fixed32(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::fixed32);
}
constexpr std::uint32_t fixed64(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::fixed64);
}
constexpr std::uint32_t delimited(std::uint32_t number) {
  return protozero::tag_and_type(number, Wire::length_delimited);
}

Field fields_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string_view text(Field& field) {
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

void append_packed(Field& field, Integers& values) {
  for (const std::int64_t value : field.get_packed_int64()) values.push_back(value);
}

template <typename Float>
void append_floats(std::string_view packed, std::vector<Float>& values) {
  const auto bytes = std::as_bytes(std::span(packed));
  formats::require(bytes.size() % sizeof(Float) == 0, "a list of floats ends inside a number");
  for (std::size_t i = 0; i < bytes.size() / sizeof(Float); ++i) {
    values.push_back(load_unaligned<Float>(bytes.data(), static_cast<std::int64_t>(i)));
  }
}

std::string_view normal_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view() : domain;
}

Property read_property(Field field) {
  Property property;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): property.key = text(field); break;
      case delimited(2): property.value = text(field); break;
      default: field.skip();
    }
  }
  return property;
}

TensorMessage read_tensor(Field field) {
  TensorMessage tensor;
  std::string_view packed_floats;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case varint(1): tensor.shape.push_back(field.get_int64()); break;
      case delimited(1): append_packed(field, tensor.shape); break;
      case varint(2): tensor.data_type = field.get_int64(); break;
      case fixed32(4): tensor.floats.push_back(field.get_float()); break;
      case delimited(4):
        packed_floats = text(field);
        append_floats(packed_floats, tensor.floats);
        break;
      // Fields 5, 7 and 11 hold int32, int64 and uint64.
      case varint(5):
      case varint(7):
      case varint(11): tensor.integers.push_back(field.get_int64()); break;
      case delimited(5):
      case delimited(7):
      case delimited(11): append_packed(field, tensor.integers); break;
      case delimited(6): tensor.strings.push_back(text(field)); break;
      case delimited(8): tensor.name = text(field); break;
      case delimited(9): tensor.raw_data = text(field); break;
      case fixed64(10): tensor.doubles.push_back(field.get_double()); break;
      case delimited(10): append_floats(text(field), tensor.doubles); break;
      case delimited(13): tensor.external_data.push_back(read_property(field.get_message())); break;
      case varint(14): tensor.is_external = field.get_int64() == 1; break;
      default: field.skip();
    }
  }
  // The messages last as long as the Model, so they should not hold a copy of its weights.
  constexpr std::int64_t kFloatType = 1;
  if (tensor.data_type == kFloatType && !tensor.raw_data &&
      packed_floats.size() == std::span(tensor.floats).size_bytes()) {
    tensor.raw_data = packed_floats;
    tensor.floats = std::vector<float>();
  }
  return tensor;
}

SparseTensorMessage read_sparse_tensor(Field field) {
  SparseTensorMessage tensor;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): tensor.values = read_tensor(field.get_message()); break;
      case delimited(2): tensor.indices = read_tensor(field.get_message()); break;
      case varint(3): tensor.shape.push_back(field.get_int64()); break;
      case delimited(3): append_packed(field, tensor.shape); break;
      default: field.skip();
    }
  }
  return tensor;
}

void read_graph(Field field, GraphMessage& graph, int depth);

Attribute read_attribute(Field field, int depth) {
  Attribute attribute;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): attribute.name = text(field); break;
      case fixed32(2): attribute.real = field.get_float(); break;
      case varint(3): attribute.integer = field.get_int64(); break;
      case delimited(4):
      case delimited(5):
      case delimited(14):
      case delimited(22): attribute.bytes = text(field); break;
      case delimited(6):
        attribute.graph = std::make_shared<GraphMessage>();
        read_graph(field.get_message(), *attribute.graph, depth + 1);
        break;
      case fixed32(7): attribute.reals.push_back(field.get_float()); break;
      case delimited(7): append_floats(text(field), attribute.reals); break;
      case varint(8): attribute.integers.push_back(field.get_int64()); break;
      case delimited(8): append_packed(field, attribute.integers); break;
      case delimited(9): attribute.strings.push_back(text(field)); break;
      case delimited(21): attribute.reference = text(field); break;
      case varint(20): attribute.kind = static_cast<Attribute::Kind>(field.get_int32()); break;
      default: field.skip();
    }
  }
  return attribute;
}

void keep_note(const Property& property, NodeMessage& node) {
  if (property.key == "pkg.torch.onnx.name_scopes") node.name_scopes = property.value;
  if (property.key == "pkg.torch.onnx.stack_trace") node.stack_trace = property.value;
}

NodeMessage read_node(Field field, int depth) {
  NodeMessage node;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): node.inputs.push_back(text(field)); break;
      case delimited(2): node.outputs.push_back(text(field)); break;
      case delimited(3): node.name = text(field); break;
      case delimited(4): node.type = text(field); break;
      case delimited(5):
        node.attributes.push_back(read_attribute(field.get_message(), depth));
        break;
      case delimited(6): node.description = text(field); break;
      case delimited(7): node.domain = normal_domain(text(field)); break;
      case delimited(8): node.overload = text(field); break;
      case delimited(9): keep_note(read_property(field.get_message()), node); break;
      default: field.skip();
    }
  }
  return node;
}

void add_node(Field field, std::vector<NodeMessage>& nodes, int depth) {
  formats::check_operator_count(nodes.size() + 1);
  nodes.push_back(read_node(field, depth));
}

Shape read_shape(Field field) {
  Shape shape;
  while (field.next(1, Wire::length_delimited)) {
    Field dimension = field.get_message();
    const std::int64_t size = dimension.next(1, Wire::varint) ? dimension.get_int64() : -1;
    shape.push_back(std::max<std::int64_t>(size, -1));
  }
  return shape;
}

TypeMessage read_tensor_type(Field field, ValueKind kind) {
  TypeMessage type;
  type.kind = kind;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case varint(1): type.data_type = field.get_int64(); break;
      case delimited(2): type.shape = read_shape(field.get_message()); break;
      default: field.skip();
    }
  }
  return type;
}

TypeMessage other_type(std::string_view name) {
  TypeMessage type;
  type.other = name;
  return type;
}

TypeMessage read_type_within(Field field, ValueKind kind);

TypeMessage read_container_type(Field field, ValueKind kind) {
  const bool has_element = field.next(1, Wire::length_delimited);
  return read_type_within(has_element ? field.get_message() : Field(), kind);
}

/// `kind` is what a tensor found here would make the whole type.
TypeMessage read_type_within(Field field, ValueKind kind) {
  using enum ValueKind;
  for (; field.next(); field.skip()) {
    switch (field.tag_and_type()) {
      case delimited(1): return read_tensor_type(field.get_message(), kind);
      case delimited(4):
        if (kind == kSequence || kind == kOptionalSequence) return other_type("a nested sequence");
        return read_container_type(field.get_message(),
                                   kind == kTensor ? kSequence : kOptionalSequence);
      case delimited(5): return other_type(kind == kTensor ? "a map" : "a collection of maps");
      case delimited(7): return other_type("an opaque value");
      case delimited(8): return other_type("a sparse tensor");
      case delimited(9):
        if (kind != kTensor) return other_type("a nested optional");
        return read_container_type(field.get_message(), kOptionalTensor);
      default: break;
    }
  }
  return kind == kTensor ? TypeMessage() : read_tensor_type({}, kind);
}

TypeMessage read_type(Field field) { return read_type_within(field, ValueKind::kTensor); }

Port read_port(Field field) {
  Port port;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): port.name = text(field); break;
      case delimited(2): port.type = read_type(field.get_message()); break;
      default: field.skip();
    }
  }
  return port;
}

void read_graph(Field field, GraphMessage& graph, int depth) {
  if (depth > kMaxNesting) {
    fail(ErrorCode::kLimitExceeded, "subgraphs are nested above the limit of {}", kMaxNesting);
  }
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): add_node(field.get_message(), graph.nodes, depth); break;
      case delimited(5): graph.initializers.push_back(read_tensor(field.get_message())); break;
      case delimited(11): graph.inputs.push_back(read_port(field.get_message())); break;
      case delimited(12): graph.outputs.push_back(read_port(field.get_message())); break;
      case delimited(15):
        graph.sparse_initializers.push_back(read_sparse_tensor(field.get_message()));
        break;
      default: field.skip();
    }
  }
}

void read_opset(Field field, Opsets& opsets) {
  std::string_view domain;
  std::int64_t version = 0;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): domain = normal_domain(text(field)); break;
      case varint(2): version = field.get_int64(); break;
      default: field.skip();
    }
  }
  opsets[domain] = version;
}

FunctionMessage read_function(Field field) {
  FunctionMessage function;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(1): function.name = text(field); break;
      case delimited(4): function.inputs.push_back(text(field)); break;
      case delimited(5): function.outputs.push_back(text(field)); break;
      case delimited(7): add_node(field.get_message(), function.nodes, 0); break;
      case delimited(9): read_opset(field.get_message(), function.opsets); break;
      case delimited(10): function.domain = normal_domain(text(field)); break;
      case delimited(11):
        function.defaults.push_back(read_attribute(field.get_message(), 0));
        break;
      case delimited(13): function.overload = text(field); break;
      default: field.skip();
    }
  }
  return function;
}

ModelMessage read_model(Field field) {
  ModelMessage model;
  while (field.next()) {
    switch (field.tag_and_type()) {
      case delimited(7):
        read_graph(field.get_message(), model.graph ? *model.graph : model.graph.emplace(), 0);
        break;
      case delimited(8): read_opset(field.get_message(), model.opsets); break;
      case delimited(25): model.functions.push_back(read_function(field.get_message())); break;
      case delimited(14): model.properties.push_back(read_property(field.get_message())); break;
      default: field.skip();
    }
  }
  return model;
}

template <typename Message>
Message parse(Message (*read)(Field), std::span<const std::byte> bytes) {
  try {
    return read(fields_of(bytes));
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorCode::kInvalidModel,
         "the ONNX model is truncated or damaged: it ends inside a field");
  } catch (const protozero::exception& error) {
    fail(ErrorCode::kInvalidModel, "the ONNX model is damaged: {}", error.what());
  }
}

}  // namespace

bool looks_like_model(std::span<const std::byte> bytes) {
  // The format has no magic number. A model has a version, and only these fields before its graph.
  constexpr std::uint32_t kVersion = varint(1);
  constexpr std::uint32_t kGraph = delimited(7);
  constexpr std::array kOthers = {delimited(2),  delimited(3),  delimited(4),
                                  varint(5),     delimited(6),  delimited(8),
                                  delimited(14), delimited(20), delimited(25)};
  bool has_version = false;
  try {
    for (Field field = fields_of(bytes); field.next(); field.skip()) {
      const std::uint32_t tag = field.tag_and_type();
      if (tag == kGraph) return has_version;
      if (tag != kVersion && std::ranges::count(kOthers, tag) == 0) return false;
      has_version = has_version || tag == kVersion;
    }
  } catch (const protozero::exception&) {
    return has_version;
  }
  return has_version;
}

ModelMessage parse_model(std::span<const std::byte> bytes) { return parse(read_model, bytes); }

TensorMessage parse_tensor(std::string_view bytes) {
  return parse(read_tensor, std::as_bytes(std::span(bytes)));
}

SparseTensorMessage parse_sparse_tensor(std::string_view bytes) {
  return parse(read_sparse_tensor, std::as_bytes(std::span(bytes)));
}

TypeMessage parse_type(std::string_view bytes) {
  return parse(read_type, std::as_bytes(std::span(bytes)));
}

}  // namespace sanderling::onnx
