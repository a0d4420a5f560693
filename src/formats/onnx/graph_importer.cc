#include "formats/onnx/graph_importer.h"

#include <algorithm>

#include "formats/onnx/node_order.h"

namespace sanderling::onnx {

std::string qualified_type(const NodeMessage& node) {
  return fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.type);
}

GraphImporter::GraphImporter(const GraphMessage& message, std::int64_t opset, TensorLoader& loader)
    : message_(message),
      opset_(opset),
      loader_(loader),
      entry_point_{"serving_default", std::make_shared<Graph>(std::make_shared<Provenance>())},
      builder_(*entry_point_.graph) {}

EntryPoint GraphImporter::run(const Stop& stop) {
  index_names();
  for (const Port& port : message_.inputs) {
    // Older exporters list every initialiser as an input too.
    if (initializers_.contains(port.name) || refused_.contains(port.name)) continue;
    if (!refusals_.attempt("input", std::string(port.name), [&] { add_input(port); })) {
      refused_.insert(port.name);
    }
  }
  for (const NodeMessage* node : sort_nodes(message_.nodes)) {
    stop.check();
    add_node(*node);
  }
  std::set<std::string_view> outputs;
  for (const Port& port : message_.outputs) {
    if (refused_.contains(port.name) || !outputs.insert(port.name).second) continue;
    refusals_.attempt("output", std::string(port.name), [&] { add_output(port); });
  }
  refusals_.throw_if_any();
  require(!outputs.empty(), "the graph has no output");
  return std::move(entry_point_);
}

void GraphImporter::index_names() {
  for (const TensorMessage& tensor : message_.initializers) initializers_[tensor.name] = &tensor;
  for (const NodeMessage& node : message_.nodes) {
    used_.insert(node.inputs.begin(), node.inputs.end());
  }
  for (const Port& port : message_.outputs) used_.insert(port.name);
  for (const std::string_view name : message_.sparse_initializers) {
    refusals_.add("sparse initializer", std::string(name));
    refused_.insert(name);
  }
}

void GraphImporter::add_input(const Port& port) {
  require(!port.name.empty(), "it has no name");
  support(port.data_type != 0, "not a dense tensor");
  const DType dtype = to_dtype(port.data_type);
  if (!port.shape) fail(ErrorCode::kUnsupported, "unknown rank; export it with a shape");
  define(port.name, builder_.input({dtype}, *port.shape));
  entry_point_.input_names.emplace_back(port.name);
}

void GraphImporter::add_node(const NodeMessage& node) {
  const std::string type = qualified_type(node);
  const std::string name(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name);
  const auto is_refused = [&](std::string_view input) {
    return !input.empty() && refused_.contains(input);
  };
  const Rule* rule = find_rule(type);
  if (rule == nullptr) {
    refusals_.add(type, name);
  } else if (std::ranges::none_of(node.inputs, is_refused)) {
    builder_.begin_source({name, type, "main/" + name, std::string(node.description)});
    if (refusals_.attempt(type, name, [&] { apply(*rule, node); })) return;
  }
  refused_.insert(node.outputs.begin(), node.outputs.end());
}

void GraphImporter::apply(const Rule& rule, const NodeMessage& node) {
  require(!node.outputs.empty(), "it has no output");
  std::vector<Value*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string_view name : node.inputs) {
    inputs.push_back(name.empty() ? nullptr : find(name));
  }
  Operator op(builder_, loader_, node, opset_, std::move(inputs));
  const std::vector<Value*> results = rule.import(op).values;
  op.refuse_unread_attributes();
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string_view name = node.outputs[i];
    if (name.empty()) continue;
    if (i < results.size()) {
      define(name, results[i]);
    } else {
      support(!used_.contains(name), "its optional output {}", i);
    }
  }
}

void GraphImporter::add_output(const Port& port) {
  Value* value = ops::reinterpret(builder_, find(port.name), nullptr);
  const DType declared = port.data_type == 0 ? value->dtype() : to_dtype(port.data_type);
  require(declared == value->dtype(), "it is declared as {}, but computed as {}",
          to_string(declared), to_string(value->type()));
  builder_.output(value);
  entry_point_.output_names.emplace_back(port.name);
}

Value* GraphImporter::find(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const auto initializer = initializers_.find(name);
  require(initializer != initializers_.end(), "nothing defines tensor '{}'", name);
  Value* value = with_context([&] { return builder_.constant(loader_.load(*initializer->second)); },
                              [&] { return fmt::format("tensor '{}'", name); });
  value->name = name;
  return values_[name] = value;
}

void GraphImporter::define(std::string_view name, Value* value) {
  require(!initializers_.contains(name) && !values_.contains(name), "tensor '{}' is defined twice",
          name);
  values_[name] = formats::named(builder_, value, name);
}

}  // namespace sanderling::onnx
