#include "formats/openvino/importer.h"

#include <algorithm>
#include <set>

#include "formats/model_info.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/graph_importer.h"
#include "formats/openvino/rules.h"

namespace sanderling::openvino {
namespace {

/// Imports the model's own network.
class MainGraph {
 public:
  MainGraph(const std::shared_ptr<ModelFile>& file, const Stop& stop)
      : version_(file->document().version),
        network_(file->document().network),
        entry_point_{"serving_default", std::make_shared<Graph>(std::make_shared<Provenance>())},
        builder_(*entry_point_.graph),
        importer_(file, network_, "main", builder_, stop) {
    file->begin_import();
  }

  /// `shapes`, if there are any, replace the inputs' declared ones. Call it once.
  EntryPoint run(std::span<const Shape> shapes) {
    require(!network_.results.empty(), "it has no Result layer");
    formats::Refusals& refusals = importer_.refusals();
    for_each_layer(network_, [&](const Network& /*network*/, const Layer& layer) {
      if (has_implementation(importer_.file(), layer)) return;
      refusals.add(layer.type, layer.name, layer.version);
    });
    for (const Layer& parameter : network_.parameters)
      refusals.attempt("input", parameter.name, [&] { add_input(parameter, shapes); });
    const std::vector<Value*> values = importer_.run();
    for (std::size_t i = 0; i < values.size(); ++i) add_output(network_.results[i], values[i]);
    return std::move(entry_point_);
  }

 private:
  void add_input(const Layer& parameter, std::span<const Shape> shapes) {
    const TensorId id = parameter.outputs[0];
    DType dtype = to_dtype(parameter.attributes.text("element_type"));
    // OpenVINO gives a half-precision model of version 10 float32 at both ends.
    if (version_ == 10) dtype = computed_dtype(dtype);
    const std::optional<Shape> shape = shapes.empty() ? parameter.attributes.shape("shape")
                                                      : shapes[entry_point_.input_names.size()];
    importer_.bind(id, shape ? builder_.input({dtype}, *shape)
                             : builder_.input({.encoding = {dtype}, .has_rank = false}));
    entry_point_.input_names.push_back(network_.tensors[id].name);
  }

  void add_output(const Layer& result, Value* value) {
    const Port& port = network_.tensors[result.inputs[0]];
    const DType declared = find_dtype(port.precision).value_or(value->dtype());
    if (version_ > 10 && computed_dtype(declared) != declared && value->type().has_rank)
      value = builder_.add_glue(ops::Cast{declared}, {value});
    // A second Result of one tensor goes by its own name.
    std::string name = output_names_.contains(port.name) ? result.name : port.name;
    if (output_names_.contains(name)) name += fmt::format("_{}", result.id);
    require(output_names_.insert(name).second, "two outputs are named '{}'", name);
    builder_.output(value);
    entry_point_.output_names.push_back(std::move(name));
  }

  std::int64_t version_;
  const Network& network_;
  EntryPoint entry_point_;
  Builder builder_;
  GraphImporter importer_;
  std::set<std::string> output_names_;
};

/// From "[N,C,H,W]" to "NCHW". Empty for any layout that is not one of an image's.
std::string image_layout(std::string layout) {
  std::erase_if(layout,
                [](char letter) { return letter == '[' || letter == ']' || letter == ','; });
  return is_one_of(layout, {"nchw", "nhwc", "chw", "hwc"}) ? layout : "";
}

/// Model Optimizer, which wrote Open Model Zoo's files, built these options into the graph.
void add_conversion(const Attributes& options, Metadata& metadata) {
  const auto is_set = [&](std::string_view name) {
    return options.text(name, "").find_first_of("0123456789") != std::string_view::npos;
  };
  const bool takes_pixels = is_set("mean_values") || is_set("scale_values") || is_set("scale");
  if (takes_pixels && metadata.mean.empty() && metadata.std.empty()) {
    metadata.mean = {0};
    metadata.std = {1};
  }
  const bool reverses = is_one_of(options.text("reverse_input_channels", ""), {"true"});
  const bool is_from_caffe = options.text("framework", "") == "caffe";
  // Caffe's models take BGR, and other frameworks' RGB.
  if (metadata.channel_order.empty() && (is_from_caffe ? takes_pixels && !reverses : reverses))
    metadata.channel_order = "BGR";
}

Metadata read_metadata(const Document& document) {
  const Network& network = document.network;
  if (network.parameters.empty()) return {};
  const Port& input = network.tensors[network.parameters[0].outputs[0]];
  Metadata metadata = formats::read_model_info(
      {document.model_info.begin(), document.model_info.end()}, input.name);
  if (std::string own = image_layout(input.layout); !own.empty()) metadata.layout = std::move(own);
  add_conversion(document.conversion, metadata);
  return metadata;
}

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  const auto file = std::make_shared<ModelFile>(bytes, stop);
  ImportedModel model;
  EntryPoint& entry_point = model.entry_points.emplace_back(MainGraph(file, stop).run({}));
  entry_point.reimport = [file](std::span<const Shape> shapes, const Stop& later) {
    return MainGraph(file, later).run(shapes).graph;
  };
  file->seal_variables();
  model.variables = file->variables();
  model.metadata = read_metadata(file->document());
  for_each_layer(file->document().network, [&](const Network& /*network*/, const Layer& layer) {
    if (layer.type != "Const") ++model.operator_counts[layer.type];
  });
  model.weight_files = file->weight_files();
  return model;
}

void refuse_weights_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path graph = std::filesystem::path(path).replace_extension(".xml");
  if (path.extension() != ".bin" || !std::filesystem::exists(graph, ignored)) return;
  fail(ErrorCode::kInvalidModel, "it holds the weights of an OpenVINO IR model; load '{}' instead",
       graph.filename().string());
}

}  // namespace

const Format kFormat = {.name = "openvino",
                        .recognizes = looks_like_document,
                        .import = import_model,
                        .refuse_companion = refuse_weights_file};

}  // namespace sanderling::openvino
