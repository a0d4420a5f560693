#include "formats/onnx/importer.h"

#include <array>

#include "formats/model_info.h"
#include "formats/onnx/dispatch.h"
#include "formats/onnx/graph_importer.h"

namespace sanderling::onnx {
namespace {

std::map<std::string_view, std::string_view> model_info(const ModelFile& file) {
  constexpr std::string_view kPrefix = "model_info ";
  std::map<std::string_view, std::string_view> values;
  for (const Property& property : file.properties()) {
    if (property.key.starts_with(kPrefix))
      values[property.key.substr(kPrefix.size())] = property.value;
  }
  return values;
}

using formats::require;
using formats::support;

void require_tensor(ValueKind kind) {
  constexpr std::array kNames = {"", "a sequence", "an optional", "an optional sequence"};
  support(kind == ValueKind::kTensor, "{}, not a tensor",
          kNames.at(static_cast<std::size_t>(kind)));
}

Type tensor_claim(const Port& port) {
  support(port.type.other.empty(), "{}, not a tensor", port.type.other);
  require_tensor(port.type.kind.value_or(ValueKind::kTensor));
  return claimed_type(port.type);
}

/// What to tell the user about an operator without a rule, if there is more than its name.
std::string why_missing(const NodeMessage& node) {
  if (!qualified_type(node).starts_with("com.microsoft.nchwc.")) return {};
  return "ONNX Runtime's layout for one processor; load the original model, or save it with "
         "ORT_ENABLE_EXTENDED";
}

/// Imports the model's own graph.
class MainGraph {
 public:
  MainGraph(const std::shared_ptr<ModelFile>& file, const Stop& stop)
      : message_(file->graph()),
        entry_point_{"serving_default", std::make_shared<Graph>(std::make_shared<Provenance>())},
        builder_(*entry_point_.graph),
        importer_(file, message_, "main", builder_, stop) {
    file->begin_import();
  }

  /// `shapes`, if there are any, replace the inputs' declared ones. Call it once.
  EntryPoint run(std::span<const Shape> shapes) {
    for_each_node(message_, [&](const NodeMessage& node) {
      if (has_implementation(importer_.file(), node)) return;
      importer_.refusals().add(qualified_type(node), name_of(node), why_missing(node));
    });
    for (const Port& port : message_.inputs) {
      // Older exporters list every initialiser as an input too.
      if (importer_.is_initializer(port.name)) continue;
      const auto add = [&] { add_input(port, shapes); };
      if (!importer_.refusals().attempt("input", std::string(port.name), add))
        importer_.refuse(port.name);
    }
    add_outputs();
    return std::move(entry_point_);
  }

 private:
  void add_input(const Port& port, std::span<const Shape> shapes) {
    require(!port.name.empty(), "it has no name");
    const Type claim = tensor_claim(port);
    require(port.type.data_type != 0, "the element type is missing");
    const std::optional<Shape> shape =
        shapes.empty() ? port.type.shape : shapes[entry_point_.input_names.size()];
    importer_.bind(port.name,
                   shape ? builder_.input(claim.encoding, *shape) : builder_.input(claim));
    entry_point_.input_names.emplace_back(port.name);
  }

  void add_outputs() {
    std::vector<const Port*> ports;
    std::vector<WantedOutput> wanted;
    std::set<std::string_view> seen;
    for (const Port& port : message_.outputs) {
      if (!seen.insert(port.name).second) continue;
      importer_.refusals().attempt("output", std::string(port.name), [&] {
        wanted.push_back({port.name, tensor_claim(port)});
        ports.push_back(&port);
      });
    }
    const std::vector<Value*> values = importer_.run(wanted);
    require(!values.empty(), "the graph has no output");
    for (std::size_t i = 0; i < values.size(); ++i) {
      importer_.refusals().attempt("output", std::string(ports[i]->name),
                                   [&] { add_output(*ports[i], values[i]); });
    }
    importer_.refusals().throw_if_any();
  }

  void add_output(const Port& port, Value* value) {
    require_tensor(value->type().kind);
    const DType declared = claimed_type(port.type, value->type()).dtype();
    require(declared == value->dtype() || !value->type().has_rank,
            "it is declared as {}, but computed as {}", to_string(declared),
            to_string(value->type()));
    builder_.output(value);
    entry_point_.output_names.emplace_back(port.name);
  }

  const GraphMessage& message_;
  EntryPoint entry_point_;
  Builder builder_;
  GraphImporter importer_;
};

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  const auto file = std::make_shared<ModelFile>(bytes, stop);
  ImportedModel model;
  EntryPoint& entry_point = model.entry_points.emplace_back(MainGraph(file, stop).run({}));
  entry_point.reimport = [file](std::span<const Shape> shapes, const Stop& later) {
    return MainGraph(file, later).run(shapes).graph;
  };
  const std::vector<std::string>& inputs = entry_point.input_names;
  model.metadata = formats::read_model_info(model_info(*file), inputs.empty() ? "" : inputs[0]);
  for_each_node(file->graph(),
                [&](const NodeMessage& node) { ++model.operator_counts[qualified_type(node)]; });
  model.weight_files = file->loader().external_data().files();
  return model;
}

}  // namespace

const Format kFormat = {"onnx", looks_like_model, import_model};

}  // namespace sanderling::onnx
