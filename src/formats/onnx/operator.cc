#include "formats/onnx/operator.h"

#include <algorithm>

#include "formats/onnx/graph_importer.h"
#include "formats/onnx/sparse_tensor.h"
#include "ops/build.h"

namespace sanderling::onnx {

using formats::require;
using Kind = Attribute::Kind;

Operator::Operator(GraphImporter& scope, const NodeMessage& node, std::vector<Value*> inputs)
    : scope_(scope),
      builder_(scope.builder()),
      loader_(scope.file().loader()),
      node_(node),
      opset_(scope.file().version(node, "")),
      inputs_(std::move(inputs)) {}

std::int64_t Operator::domain_version() const { return scope_.file().version(node_, node_.domain); }

Value* Operator::input(int index) const {
  return ops::reinterpret(builder_, encoded_input(index), nullptr);
}

std::vector<Value*> Operator::inputs() const {
  std::vector<Value*> values(inputs_.size());
  for (int i = 0; i < input_count(); ++i) values[i] = input(i);
  return values;
}

Value* Operator::moved_input(int index) const {
  Value* value = encoded_input(index);
  return value->encoding().is_per_tensor() ? value : input(index);
}

Value* Operator::encoded_input(int index) const {
  Value* value = any_input(index);
  require(value->type().kind == ValueKind::kTensor, "input {} is not a tensor", index);
  return value;
}

Value* Operator::any_input(int index) const {
  require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

Value* Operator::list(std::string_view name, int index, std::int64_t since) {
  if (opset_ >= since) return optional_input(index);
  require(!has_input(index), "'{}' is not an input before opset {}", name, since);
  return has(name) ? ops::integers(builder_, integers(name)) : nullptr;
}

bool Operator::has(std::string_view name) const {
  return std::ranges::find(node_.attributes, name, &Attribute::name) != node_.attributes.end();
}

std::int64_t Operator::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const Attribute* attribute = find(name, Kind::kInteger, !fallback);
  return attribute != nullptr ? attribute->integer : fallback.value_or(0);
}

float Operator::real(std::string_view name, std::optional<float> fallback) {
  const Attribute* attribute = find(name, Kind::kFloat, !fallback);
  return attribute != nullptr ? attribute->real : fallback.value_or(0);
}

std::string_view Operator::text(std::string_view name, std::string_view fallback) {
  const Attribute* attribute = find(name, Kind::kString, false);
  return attribute != nullptr && !attribute->bytes.empty() ? attribute->bytes : fallback;
}

Integers Operator::integers(std::string_view name, std::optional<Integers> fallback) {
  const Attribute* attribute = find(name, Kind::kIntegers, !fallback);
  if (attribute != nullptr && !attribute->integers.empty()) return attribute->integers;
  return std::move(fallback).value_or(Integers());
}

std::vector<float> Operator::reals(std::string_view name,
                                   std::optional<std::vector<float>> fallback) {
  const Attribute* attribute = find(name, Kind::kFloats, !fallback);
  if (attribute != nullptr && !attribute->reals.empty()) return attribute->reals;
  return std::move(fallback).value_or(std::vector<float>());
}

std::vector<std::string_view> Operator::texts(
    std::string_view name, std::optional<std::vector<std::string_view>> fallback) {
  const Attribute* attribute = find(name, Kind::kStrings, !fallback);
  if (attribute != nullptr && !attribute->strings.empty()) return attribute->strings;
  return std::move(fallback).value_or(std::vector<std::string_view>());
}

Tensor Operator::tensor(std::string_view name) {
  return loader_.load(parse_tensor(find(name, Kind::kTensor, true)->bytes));
}

Tensor Operator::sparse_tensor(std::string_view name) {
  return load_dense(loader_, parse_sparse_tensor(find(name, Kind::kSparseTensor, true)->bytes));
}

TypeMessage Operator::type(std::string_view name) {
  return parse_type(find(name, Kind::kType, true)->bytes);
}

const GraphMessage& Operator::graph(std::string_view name) {
  const Attribute* attribute = find(name, Kind::kGraph, true);
  require(attribute->graph != nullptr, "attribute '{}' holds no graph", name);
  return *attribute->graph;
}

int Operator::axis(int rank, std::optional<std::int64_t> fallback) {
  return ops::resolve_axis(integer("axis", fallback), rank);
}

void Operator::ignore(std::initializer_list<std::string_view> names) {
  read_.insert(read_.end(), names);
}

void Operator::refuse_unread_attributes() const {
  for (const Attribute& attribute : node_.attributes) {
    formats::support(std::ranges::count(read_, attribute.name) > 0, "attribute '{}'",
                     attribute.name);
  }
}

const Attribute* Operator::find(std::string_view name, Kind kind, bool required) {
  const auto attribute = std::ranges::find(node_.attributes, name, &Attribute::name);
  if (attribute == node_.attributes.end()) {
    if (required) fail(ErrorCode::kInvalidModel, "attribute '{}' is missing", name);
    return nullptr;
  }
  require(attribute->kind == kind, "attribute '{}' has the wrong type", name);
  read_.push_back(attribute->name);
  return &*attribute;
}

}  // namespace sanderling::onnx
