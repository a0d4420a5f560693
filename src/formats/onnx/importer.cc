#include "formats/onnx/importer.h"

#include "formats/onnx/graph_importer.h"
#include "formats/onnx/metadata.h"

namespace sanderling::onnx {
namespace {

constexpr std::int64_t kOldestOpset = 7;
constexpr std::int64_t kNewestOpset = 29;

std::int64_t checked_opset(const ModelMessage& model) {
  // The opset follows the graph, so a file cut between the two has none.
  if (!model.opset) {
    fail(ErrorCode::kInvalidModel, "the ONNX model names no opset; it may be truncated");
  }
  support(*model.opset >= kOldestOpset && *model.opset <= kNewestOpset,
          "ONNX opset {} is not supported: export the model again with an opset from {} to {}, or "
          "convert it with onnx.version_converter",
          *model.opset, kOldestOpset, kNewestOpset);
  return *model.opset;
}

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  const ModelMessage message = parse_model(bytes.bytes);
  if (!message.graph) {
    fail(ErrorCode::kInvalidModel,
         "there is no ONNX graph in it: it is truncated, or another kind of protobuf file");
  }
  TensorLoader loader(bytes);
  ImportedModel model;
  model.entry_points = {GraphImporter(*message.graph, checked_opset(message), loader).run(stop)};
  const std::vector<std::string>& inputs = model.entry_points[0].input_names;
  model.metadata = read_metadata(message.properties, inputs.empty() ? "" : inputs[0]);
  for (const NodeMessage& node : message.graph->nodes)
    ++model.operator_counts[qualified_type(node)];
  model.weight_files = loader.external_data().files();
  return model;
}

}  // namespace

const Format kFormat = {"onnx", looks_like_model, import_model};

}  // namespace sanderling::onnx
