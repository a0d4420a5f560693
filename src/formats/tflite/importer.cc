#include "formats/tflite/importer.h"

#include <algorithm>
#include <set>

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

/// Builds the entry points of one model.
class SignatureImporter {
 public:
  SignatureImporter(ModelFile& file, const Stop& stop) : file_(file), stop_(stop) {}

  std::vector<EntryPoint> run() {
    std::vector<EntryPoint> entry_points;
    std::set<std::string> keys;
    for (const schema::Signature* signature : file_.tables(file_.root().signatures())) {
      std::string key = file_.string(signature->key());
      if (key.empty()) key = kDefaultKey;
      require(keys.insert(key).second, "two signatures are named '{}'", key);
      entry_points.push_back(import(key, signature->subgraph(), read_aliases(signature->inputs()),
                                    read_aliases(signature->outputs())));
    }
    if (entry_points.empty()) entry_points.push_back(import(std::string(kDefaultKey), 0, {}, {}));
    refusals_.throw_if_any();
    return entry_points;
  }

 private:
  Aliases read_aliases(const Tables<schema::Port>* ports) {
    Aliases aliases;
    for (const schema::Port* port : file_.tables(ports)) {
      aliases.emplace(port->tensor(), file_.string(port->name()));
    }
    return aliases;
  }

  /// The tensors in the subgraph's order, each under its aliases or else its own name. Of two with
  /// one name, the second gets its place in the subgraph after it.
  std::vector<Port> name_ports(SubgraphImporter& importer,
                               const flatbuffers::Vector<std::int32_t>* tensors, Aliases aliases) {
    std::vector<Port> ports;
    std::set<std::int64_t> seen;
    for (const std::int64_t tensor : file_.integers(tensors)) {
      if (!seen.insert(tensor).second) continue;
      if (!aliases.contains(tensor)) ports.push_back({tensor, importer.tensor_name(tensor)});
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

  EntryPoint import(std::string key, std::uint32_t index, Aliases inputs, Aliases outputs) {
    const schema::Subgraph& subgraph = element(file_.root().subgraphs(), index, "subgraph");
    EntryPoint entry_point{std::move(key), std::make_shared<Graph>(provenance_)};
    SubgraphImporter importer(file_, subgraph, *entry_point.graph, refusals_);
    for (const Port& port : name_ports(importer, subgraph.inputs(), std::move(inputs))) {
      entry_point.suggested_shapes.push_back(importer.add_input(port.tensor));
      entry_point.input_names.push_back(port.name);
    }
    importer.add_operators(stop_);
    for (const Port& port : name_ports(importer, subgraph.outputs(), std::move(outputs))) {
      importer.add_output(port.tensor);
      entry_point.output_names.push_back(port.name);
    }
    if (entry_point.output_names.empty()) refusals_.add("signature", entry_point.key, "no output");
    return entry_point;
  }

  ModelFile& file_;
  const Stop& stop_;
  std::shared_ptr<Provenance> provenance_ = std::make_shared<Provenance>();
  formats::Refusals refusals_;
};

bool recognizes(std::span<const std::byte> bytes) {
  constexpr std::size_t kEndOfIdentifier = 8;
  return bytes.size() >= kEndOfIdentifier && schema::ModelBufferHasIdentifier(bytes.data());
}

ImportedModel import_model(const ModelBytes& bytes, const Stop& stop) {
  ModelFile file(bytes);
  ImportedModel model{.entry_points = SignatureImporter(file, stop).run()};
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
