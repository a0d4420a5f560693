#include "formats/onnx/model_file.h"

#include "formats/onnx/functions.h"
#include "formats/onnx/link.h"
#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

constexpr std::int64_t kOldestOpset = 7;
constexpr std::int64_t kNewestOpset = 29;
constexpr std::int64_t kImportsPerNode = 64;
constexpr std::int64_t kImportsAlwaysAllowed = 1 << 16;

}  // namespace

std::string qualified_type(const NodeMessage& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.type);
}

namespace {

/// Branches and deferred parts may be imported later, or never.
void declare_weights(const GraphMessage& graph, WeightOverrides& overrides) {
  for (const TensorMessage& tensor : graph.initializers) overrides.declare(tensor.name);
  for (const SparseTensorMessage& tensor : graph.sparse_initializers)
    overrides.declare(tensor.values.name);
  for (const NodeMessage& node : graph.nodes) {
    if (qualified_type(node) == "Constant" && !node.outputs.empty())
      overrides.declare(node.outputs[0]);
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) declare_weights(*attribute.graph, overrides);
    }
  }
}

}  // namespace

std::string name_of(const NodeMessage& node) {
  return std::string(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name);
}

ModelFile::ModelFile(const ModelBytes& bytes, const Stop& stop)
    : bytes_(bytes), message_(parse_model(bytes.bytes)), loader_(bytes_) {
  if (!message_.graph) {
    fail(ErrorCode::kInvalidModel,
         "there is no ONNX graph in it: it is truncated, or another kind of protobuf file");
  }
  // The opsets follow the graph, so a file cut between the two has none.
  formats::require(!message_.opsets.empty(), "the ONNX model names no opset; it may be truncated");
  graph_ = std::move(*message_.graph);
  const auto is_custom = [&](const NodeMessage& node) { return find_custom(node) != nullptr; };
  inline_functions(graph_, message_.functions, is_custom, names_, stop);
  declare_weights(graph_, overrides());
  for_each_node(graph_, [&](const NodeMessage& node) {
    check_opsets(node);
    ++node_count_;
  });
  stop.check();
  link(graph_);
}

std::int64_t ModelFile::version(const NodeMessage& node, std::string_view domain) const {
  for (const Opsets* opsets : {node.opsets, &message_.opsets}) {
    if (opsets != nullptr && opsets->contains(domain)) return opsets->at(domain);
  }
  return domain.empty() ? kNewestOpset : 1;
}

const CustomOperator* ModelFile::find_custom(const NodeMessage& node) const {
  const auto& customs = bytes_.custom_operators;
  if (customs.empty()) return nullptr;
  auto found = customs.find(qualified_type(node));
  if (found == customs.end()) found = customs.find(node.type);
  return found == customs.end() ? nullptr : &found->second;
}

void ModelFile::begin_import() {
  formats::ReadBudget& budget = loader_.budget() = {};
  budget.add_file(bytes_.bytes.size());
  for (const auto& [name, data] : bytes_.external_data) budget.add_file(data.bytes().size());
  for (const auto& file : loader_.external_data().files()) budget.add_file(file->bytes().size());
  nodes_left_ = kImportsAlwaysAllowed + kImportsPerNode * node_count_;
}

void ModelFile::charge_nodes(std::size_t count) {
  nodes_left_ -= static_cast<std::int64_t>(count);
  if (nodes_left_ >= 0) return;
  fail(ErrorCode::kLimitExceeded,
       "the shapes in its nested loops do not settle within the limit of {} passes",
       kImportsPerNode);
}

void ModelFile::check_opsets(const NodeMessage& node) const {
  if (!node.domain.empty()) return;
  formats::require(message_.opsets.contains("") || (node.opsets && node.opsets->contains("")),
                   "the ONNX model names no opset for {}; it may be truncated", node.type);
  const std::int64_t opset = version(node, "");
  formats::support(
      opset >= kOldestOpset && opset <= kNewestOpset,
      "ONNX opset {} is not supported: export the model again with an opset from {} to {}, or "
      "convert it with onnx.version_converter",
      opset, kOldestOpset, kNewestOpset);
}

}  // namespace sanderling::onnx
