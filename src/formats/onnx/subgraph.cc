#include "formats/onnx/subgraph.h"

#include "formats/onnx/graph_importer.h"

namespace sanderling::onnx {

Subgraph::Subgraph(Operator& op, std::string_view attribute)
    : op_(op),
      message_(op.graph(attribute)),
      path_(fmt::format("{}/{}", name_of(op.node()), attribute)) {
  for (const std::string_view name : message_.captures) captures_.push_back(op.scope().find(name));
}

Values Subgraph::import(Builder& builder, std::span<Value* const> inputs,
                        std::span<Value* const> captures, std::span<const Type> expected) const {
  GraphImporter importer = op_.scope().nested(message_, path_, builder);
  // Older exporters list the initialisers after the inputs.
  const std::vector<Port>& ports = message_.inputs;
  formats::require(
      ports.size() == inputs.size() ||
          (ports.size() > inputs.size() && importer.is_initializer(ports[inputs.size()].name)),
      "its subgraph takes {} inputs, not {}", ports.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) importer.bind(ports[i].name, inputs[i]);
  for (std::size_t i = 0; i < captures.size(); ++i)
    importer.bind(message_.captures[i], captures[i]);

  std::vector<WantedOutput> outputs;
  for (const Port& port : message_.outputs) {
    const Type fallback = outputs.size() < expected.size() ? expected[outputs.size()] : Type();
    outputs.push_back({port.name, claimed_type(port.type, fallback)});
  }
  return importer.run(outputs);
}

}  // namespace sanderling::onnx
