#include "formats/onnx/graph_importer.h"

#include <algorithm>

#include "formats/onnx/dispatch.h"
#include "formats/onnx/exporter_notes.h"
#include "formats/onnx/rules.h"
#include "formats/onnx/sparse_tensor.h"

namespace sanderling::onnx {
namespace {

bool is_unranked_tensor(const Value* x) {
  return x != nullptr && x->type().kind == ValueKind::kTensor && !x->type().has_rank;
}

/// Whether the sizes of the graph's inputs decide its elements.
bool follows_from_sizes(const Value* x) {
  return x->fact.contents && std::ranges::all_of(*x->fact.contents, &Dim::is_known);
}

}  // namespace

Type claimed_type(const TypeMessage& declared, const Type& fallback) {
  support(declared.other.empty(), "a value that is {}", declared.other);
  const DType dtype = declared.data_type == 0 ? fallback.dtype() : to_dtype(declared.data_type);
  return {{dtype}, {}, declared.kind.value_or(fallback.kind), /*has_rank=*/false};
}

GraphImporter::GraphImporter(std::shared_ptr<ModelFile> file, const GraphMessage& message,
                             std::string path, Builder& builder, const Stop& stop)
    : file_(std::move(file)),
      message_(message),
      path_(std::move(path)),
      builder_(builder),
      stop_(stop) {
  for (const TensorMessage& tensor : message.initializers) {
    initializers_[tensor.name] = &tensor;
  }
  for (const SparseTensorMessage& tensor : message.sparse_initializers) {
    sparse_initializers_[tensor.values.name] = &tensor;
  }
}

GraphImporter GraphImporter::nested(const GraphMessage& message, std::string_view path,
                                    Builder& builder) const {
  return {file_, message, fmt::format("{}/{}", path_, path), builder, stop_};
}

void GraphImporter::bind(std::string_view name, Value* value) {
  require(values_.emplace(name, value).second, "tensor '{}' is defined twice", name);
  if (value->name.empty()) value->name = name;
}

bool GraphImporter::is_initializer(std::string_view name) const {
  return initializers_.contains(name) || sparse_initializers_.contains(name);
}

Value* GraphImporter::find(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  require(is_initializer(name), "nothing defines tensor '{}'", name);
  const auto load = [&] {
    TensorLoader& loader = file_->loader();
    Tensor stored = initializers_.contains(name)
                        ? loader.load(*initializers_.at(name))
                        : load_dense(loader, *sparse_initializers_.at(name));
    return builder_.constant(file_->overrides().apply(name, std::move(stored)));
  };
  Value* value = with_context(load, [&] { return fmt::format("tensor '{}'", name); });
  bind(name, value);
  return value;
}

std::vector<Value*> GraphImporter::run(std::span<const WantedOutput> outputs, std::size_t first) {
  file_->charge_nodes(message_.nodes.size() - first);
  for (std::size_t index = first; index < message_.nodes.size(); ++index) {
    stop_.check();
    if (std::optional<Need> need = add_node(message_.nodes[index])) {
      refusals_.throw_if_any();
      defer(index, std::move(*need), outputs);
      break;
    }
  }
  std::vector<Value*> results;
  for (const WantedOutput& output : outputs) {
    if (refused_.contains(output.name)) continue;
    refusals_.attempt("output", std::string(output.name), [&] {
      results.push_back(ops::reinterpret(builder_, find(output.name), nullptr));
    });
  }
  refusals_.throw_if_any();
  ensure(results.size() == outputs.size(), "each refusal is recorded");
  return results;
}

bool GraphImporter::is_supported(const NodeMessage& node) const {
  bool all_are = has_implementation(*file_, node);
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for_each_node(*attribute.graph, [&](const NodeMessage& inner) {
      all_are = all_are && has_implementation(*file_, inner);
    });
  }
  return all_are;
}

bool GraphImporter::reads_refused(const NodeMessage& node) const {
  const auto is_refused = [&](std::string_view name) {
    return !name.empty() && refused_.contains(name);
  };
  return std::ranges::any_of(node.inputs, is_refused) ||
         std::ranges::any_of(node.captures, is_refused);
}

std::optional<GraphImporter::Need> GraphImporter::add_node(const NodeMessage& node) {
  if (is_supported(node) && !reads_refused(node)) {
    const std::string type = qualified_type(node);
    const std::string name = name_of(node);
    SourceOperator source{name, type, path_ + "/" + name};
    read_exporter_notes(node, source);
    builder_.begin_source(std::move(source));
    std::optional<Need> need;
    if (refusals_.attempt(type, name, [&] { need = apply(node); })) return need;
  }
  refused_.insert(node.outputs.begin(), node.outputs.end());
  return std::nullopt;
}

std::optional<GraphImporter::Need> GraphImporter::apply(const NodeMessage& node) {
  require(!node.outputs.empty(), "it has no output");
  std::vector<Value*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string_view name : node.inputs) {
    inputs.push_back(name.empty() ? nullptr : find(name));
  }
  if (std::ranges::any_of(inputs, is_unranked_tensor) && qualified_type(node) != "Identity")
    return Need();
  try {
    Operator op(*this, node, inputs);
    const Results results = import_operator(op);
    op.refuse_unread_attributes();
    define_outputs(node, results.values);
    return std::nullopt;
  } catch (const NeedsRunTime& need) {
    return formats::operands_to_reveal(need, inputs);
  }
}

void GraphImporter::define_outputs(const NodeMessage& node, std::span<Value* const> results) {
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const bool is_given = i < results.size() && results[i] != nullptr;
    support(is_given || !node.used_outputs[i], "its optional output {}", i);
    if (is_given && !node.outputs[i].empty()) define(node.outputs[i], results[i]);
  }
}

void GraphImporter::define(std::string_view name, Value* value) {
  require(!is_initializer(name), "tensor '{}' is defined twice", name);
  bind(name, value->type().is_ranked_tensor() ? formats::named(builder_, value, name) : value);
}

std::vector<std::string_view> GraphImporter::names_read_from(std::size_t first) const {
  std::vector<std::string_view> names;
  std::set<std::string_view> seen = {""};
  const auto read = [&](std::string_view name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const NodeMessage& node : std::span(message_.nodes).subspan(first)) {
    std::ranges::for_each(node.inputs, read);
    std::ranges::for_each(node.captures, read);
    seen.insert(node.outputs.begin(), node.outputs.end());
  }
  return names;
}

void GraphImporter::defer(std::size_t first, Need revealed, std::span<const WantedOutput> outputs) {
  const std::vector<std::string_view> names = names_read_from(first);
  std::vector<Value*> values;
  for (const std::string_view name : names) {
    values.push_back(find(name));
    // Each of these could otherwise cost another deferral.
    if (follows_from_sizes(values.back())) revealed.push_back(values.back());
  }
  std::vector<WantedOutput> pending;
  std::vector<Type> claims;
  std::set<std::string_view> seen;
  for (const WantedOutput& output : outputs) {
    if (values_.contains(output.name) || is_initializer(output.name)) continue;
    if (!seen.insert(output.name).second) continue;
    pending.push_back(output);
    claims.push_back(output.claim);
  }
  if (pending.empty()) return;
  const auto remainder = [file = file_, message = &message_, path = path_, first, names, pending](
                             Builder& builder, std::span<Value* const> given, const Stop& stop) {
    file->begin_import();
    GraphImporter importer(file, *message, path, builder, stop);
    for (std::size_t i = 0; i < names.size(); ++i) importer.bind(names[i], given[i]);
    return importer.run(pending, first);
  };
  const std::vector<Value*> results =
      formats::defer(builder_, values, revealed, std::move(claims), remainder);
  for (std::size_t i = 0; i < pending.size(); ++i) bind(pending[i].name, results[i]);
}

}  // namespace sanderling::onnx
