#include "formats/tflite/importer.h"

#include <algorithm>
#include <set>

#include "formats/tflite/declarations.h"
#include "formats/tflite/metadata.h"
#include "formats/tflite/subgraph_importer.h"

namespace sanderling::tflite {
namespace {

constexpr std::string_view kDefaultKey = "serving_default";

/// The names that a signature gives to tensors. One tensor may be several outputs.
using Aliases = std::multimap<std::int64_t, std::string>;

struct Port {
  std::int64_t tensor;
  std::string name;
};

/// A subgraph, and the tensors that go in and out.
struct Interface {
  std::int64_t subgraph;
  Integers inputs = {};
  Integers outputs = {};
};

/// `shapes`, unless empty, stand in for those of the inputs.
std::shared_ptr<Graph> import_graph(Import& import, const Interface& interface,
                                    std::shared_ptr<Provenance> provenance,
                                    std::span<const Shape> shapes = {}) {
  auto graph = std::make_shared<Graph>(std::move(provenance));
  SubgraphImporter importer(import, {interface.subgraph}, Builder(*graph));
  for (std::size_t i = 0; i < interface.inputs.size(); ++i) {
    importer.add_input(interface.inputs[i], shapes.empty() ? nullptr : &shapes[i]);
  }
  const std::vector<Value*> results = importer.run(interface.outputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const schema::Tensor& output = importer.tensor(interface.outputs[i]);
    if (kind_of(output) == TensorKind::kHandle || is_list(output)) {
      import.refusals.add("output", importer.tensor_name(interface.outputs[i]),
                          "a resource or a list");
    }
    if (results[i] != nullptr) importer.builder().output(results[i]);
  }
  return graph;
}

/// Builds the entry points and initializers of one model.
class ModelImporter {
 public:
  explicit ModelImporter(Import& import) : import_(import), file_(import.file) {}

  ImportedModel run() {
    ImportedModel model{.entry_points = import_signatures()};
    const Resources& resources = import_.source->resources;
    model.variables = resources.variables;
    for (const std::int64_t index : resources.initializers) {
      model.initializers.push_back(import_graph(import_, {index}, provenance_));
    }
    import_.refusals.throw_if_any();
    return model;
  }

 private:
  std::vector<EntryPoint> import_signatures() {
    std::vector<EntryPoint> entry_points;
    std::set<std::string> keys;
    for (const schema::Signature* signature : file_.tables(file_.root().signatures())) {
      std::string key = file_.string(signature->key());
      if (key.empty()) key = kDefaultKey;
      require(keys.insert(key).second, "two signatures are named '{}'", key);
      entry_points.push_back(import_signature(key, signature->subgraph(),
                                              read_aliases(signature->inputs()),
                                              read_aliases(signature->outputs())));
    }
    if (entry_points.empty()) {
      entry_points.push_back(import_signature(std::string(kDefaultKey), 0, {}, {}));
    }
    return entry_points;
  }

  Aliases read_aliases(const Tables<schema::Port>* ports) {
    Aliases aliases;
    for (const schema::Port* port : file_.tables(ports)) {
      aliases.emplace(port->tensor(), file_.string(port->name()));
    }
    return aliases;
  }

  /// The tensors in the subgraph's order, each under its aliases or else its own name. Of two with
  /// one name, the second gets its place in the subgraph after it.
  std::vector<Port> name_ports(const schema::Subgraph& subgraph,
                               const flatbuffers::Vector<std::int32_t>* tensors, Aliases aliases) {
    std::vector<Port> ports;
    std::set<std::int64_t> seen;
    for (const std::int64_t tensor : file_.integers(tensors)) {
      if (!seen.insert(tensor).second) continue;
      if (!aliases.contains(tensor)) ports.push_back({tensor, name_of(file_, subgraph, tensor)});
      while (auto alias = aliases.extract(tensor)) ports.push_back({tensor, alias.mapped()});
    }
    for (const auto& [tensor, name] : aliases) ports.push_back({tensor, name});
    std::set<std::string> names;
    for (Port& port : ports) {
      if (names.contains(port.name)) port.name += fmt::format("_{}", port.tensor);
      require(names.insert(port.name).second, "two inputs or outputs are named '{}'", port.name);
    }
    return ports;
  }

  EntryPoint import_signature(std::string key, std::uint32_t index, Aliases inputs,
                              Aliases outputs) {
    const schema::Subgraph& subgraph = element(file_.root().subgraphs(), index, "subgraph");
    EntryPoint entry_point;
    entry_point.key = std::move(key);
    Interface interface = {index};
    for (const Port& port : name_ports(subgraph, subgraph.inputs(), std::move(inputs))) {
      interface.inputs.push_back(port.tensor);
      entry_point.input_names.push_back(port.name);
      entry_point.suggested_shapes.push_back(
          file_.integers(element(subgraph.tensors(), port.tensor, "tensor").shape()));
    }
    for (const Port& port : name_ports(subgraph, subgraph.outputs(), std::move(outputs))) {
      interface.outputs.push_back(port.tensor);
      entry_point.output_names.push_back(port.name);
    }
    entry_point.graph = import_graph(import_, interface, provenance_);
    entry_point.reimport = [source = import_.source, interface](std::span<const Shape> shapes,
                                                                const Stop& stop) {
      Import import(source, stop);
      // Runs read the Model's provenance without a lock, so this graph has its own.
      auto graph = import_graph(import, interface, std::make_shared<Provenance>(), shapes);
      import.refusals.throw_if_any();
      return graph;
    };
    return entry_point;
  }

  Import& import_;
  ModelFile& file_;
  std::shared_ptr<Provenance> provenance_ = std::make_shared<Provenance>();
};

bool recognizes(std::span<const std::byte> bytes) {
  constexpr std::size_t kEndOfIdentifier = 8;
  return bytes.size() >= kEndOfIdentifier && schema::ModelBufferHasIdentifier(bytes.data());
}

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  Import import(std::make_shared<const Source>(bytes, stop), stop);
  ModelFile& file = import.file;
  ImportedModel model = ModelImporter(import).run();
  model.weight_files = file.weight_files().files();
  model.metadata = with_context([&] { return read_metadata(file); }, [] { return "metadata"; });
  for (const schema::Subgraph* subgraph : file.tables(file.root().subgraphs())) {
    for (const schema::Operator* op : file.tables(subgraph->operators())) {
      ++model.operator_counts[file.operator_type(*op)];
    }
  }
  return model;
}

}  // namespace

const Format kFormat = {"tflite", recognizes, import_model};

}  // namespace sanderling::tflite
