#include "formats/coreml/importer.h"

#include "formats/coreml/features.h"
#include "formats/coreml/package.h"
#include "formats/coreml/rules.h"

namespace sanderling::coreml {
namespace {

void list_unsupported(const Function& function, formats::Refusals& refusals) {
  for_each_operation(function.block, [&](const Operation& operation) {
    if (!has_rule(operation)) {
      refusals.add(operation.type, operation.name);
    } else if (!operation.refusal.empty()) {
      refusals.add(operation.type, operation.name, operation.refusal);
    }
  });
}

/// `shapes`, if there are any, replace the inputs' declared ones.
std::shared_ptr<Graph> import_function(const std::shared_ptr<ModelFile>& file,
                                       const Function& function, std::span<const Shape> shapes,
                                       std::shared_ptr<Provenance> provenance, const Stop& stop) {
  file->begin_import();
  auto graph = std::make_shared<Graph>(std::move(provenance));
  Builder builder(*graph);
  BlockImporter importer({file, &function, function.name, function.shapes_hold && shapes.empty()},
                         function.block, builder, stop);
  // The first function to be imported speaks for all, so that one error lists every missing type.
  if (&function == file->functions().data()) {
    for (const Function& each : file->functions()) list_unsupported(each, importer.refusals());
  }
  for (std::size_t i = 0; i < function.block.inputs.size(); ++i) {
    const Port& port = function.block.inputs[i];
    const auto add = [&] {
      if (!port.dtype || !port.shape) fail(ErrorCode::kUnsupported, "not an array or an image");
      Value* x = builder.input({*port.dtype}, shapes.empty() ? *port.shape : shapes[i]);
      x->name = port.name;
      const DType dtype = computed_dtype(x->dtype());
      importer.bind(port.name, dtype == x->dtype() ? x : builder.add_glue(ops::Cast{dtype}, {x}));
    };
    if (!importer.refusals().attempt("input", port.name, add)) importer.refuse(port.name);
  }
  require(!function.block.outputs.empty(), "function '{}' has no output", function.name);
  for (Value* output : importer.run()) builder.output(output);
  return graph;
}

EntryPoint make_entry_point(const std::shared_ptr<ModelFile>& file, const Function& function,
                            std::shared_ptr<Provenance> provenance, const Stop& stop) {
  const bool is_only_main = file->functions().size() == 1 && function.name == "main";
  EntryPoint entry_point{is_only_main ? "serving_default" : function.name,
                         import_function(file, function, {}, std::move(provenance), stop),
                         {},
                         function.output_names,
                         function.suggested_shapes};
  for (const Port& input : function.block.inputs) entry_point.input_names.push_back(input.name);
  entry_point.reimport = [file, &function](std::span<const Shape> shapes, const Stop& later) {
    return import_function(file, function, shapes, std::make_shared<Provenance>(), later);
  };
  return entry_point;
}

std::vector<std::string> class_labels(const Function& function) {
  for (const Operation& operation : function.block.operations) {
    const auto classes = operation.arguments.find("classes");
    if (operation.type != "classify" || classes == operation.arguments.end()) continue;
    for (const Binding& binding : classes->second) {
      if (binding.literal) return label_texts(*binding.literal);
    }
  }
  return {};
}

/// Whether it is model.mil, the program of a compiled model.
bool is_program_text(std::span<const std::byte> bytes) {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .starts_with("program(1.");
}

bool recognizes(std::span<const std::byte> bytes) {
  return looks_like_model(bytes) || is_program_text(bytes);
}

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  if (is_program_text(bytes.bytes)) refuse_compiled_model();
  const auto file = std::make_shared<ModelFile>(bytes, stop);
  const auto provenance = std::make_shared<Provenance>();
  ImportedModel model;
  for (const Function& function : file->functions()) {
    model.entry_points.push_back(make_entry_point(file, function, provenance, stop));
    for_each_operation(function.block, [&](const Operation& operation) {
      if (operation.type != "const") ++model.operator_counts[operation.type];
    });
  }
  model.variables = file->variables();
  model.metadata = file->functions()[0].metadata;
  model.metadata.labels = class_labels(file->functions()[0]);
  model.weight_files = file->weight_files().files();
  return model;
}

}  // namespace

const Format kFormat = {"coreml", recognizes, import_model, find_in_package};

}  // namespace sanderling::coreml
