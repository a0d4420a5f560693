#include "formats/openvino/graph_importer.h"

#include <algorithm>

#include "formats/openvino/constants.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"
#include "formats/scoped_names.h"

namespace sanderling::openvino {
namespace {

SourceOperator describe_layer(const Layer& layer, const std::string& path) {
  // Layers from PyTorch have names such as "__module.layer1.0.conv1/aten::_convolution/Add".
  constexpr std::string_view kTorchPrefix = "__module.";
  SourceOperator source{layer.name, layer.type, path + "/" + layer.name};
  if (layer.name.starts_with(kTorchPrefix)) {
    source.module =
        layer.name.substr(kTorchPrefix.size(), layer.name.find('/') - kTorchPrefix.size());
  } else if (!layer.name.starts_with("aten::") && !layer.name.starts_with("prim::")) {
    formats::read_scoped_name(source);
  }
  return source;
}

/// Whether it has one number for each channel at most, as biases, scales and limits do.
bool is_constant_list(const Value* x) {
  const auto is_long = [](const Dim& size) { return size != 1; };
  return x->constant() && std::ranges::count_if(x->shape(), is_long) <= 1;
}

/// Whether the sizes of the graph's inputs decide its elements.
bool follows_from_sizes(const Value* x) {
  return x->fact.contents && std::ranges::all_of(*x->fact.contents, &Dim::is_known);
}

}  // namespace

GraphImporter::GraphImporter(std::shared_ptr<ModelFile> file, const Network& network,
                             std::string path, Builder& builder, const Stop& stop)
    : file_(std::move(file)),
      network_(network),
      path_(std::move(path)),
      builder_(builder),
      stop_(stop),
      values_(network.tensors.size()),
      last_readers_(network.tensors.size(), -1) {
  for (std::int64_t place = 0; place < std::ssize(network.layers); ++place) {
    for (const TensorId id : network.layers[place].inputs) last_readers_[id] = place;
  }
  for (const Layer& result : network.results)
    last_readers_[result.inputs[0]] = std::ssize(network.layers);
}

void GraphImporter::bind(TensorId id, Value* value) {
  values_[id] = value;
  if (value->name.empty()) value->name = network_.tensors[id].name;
}

std::vector<Value*> GraphImporter::run(std::size_t first) {
  file_->charge_layers(network_.tensors.size());
  for (std::size_t place = first; place < network_.layers.size(); ++place) {
    stop_.check();
    if (std::optional<Need> need = add_layer(network_.layers[place])) {
      refusals_.throw_if_any();
      return defer(place, std::move(*need));
    }
  }
  refusals_.throw_if_any();
  std::vector<Value*> results;
  for (const Layer& result : network_.results) {
    ensure(values_[result.inputs[0]] != nullptr, "each refusal is recorded");
    results.push_back(widened(values_[result.inputs[0]]));
  }
  return results;
}

std::vector<Value*> GraphImporter::import_body(const Layer& owner, const Body& body,
                                               Builder& builder,
                                               std::span<Value* const> parameters) const {
  GraphImporter inner(file_, *body.network, fmt::format("{}/{}/{}", path_, owner.name, body.tag),
                      builder, stop_);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    inner.bind(body.network->parameters[i].outputs[0], parameters[i]);
  return inner.run();
}

Value* GraphImporter::widened(Value* x) {
  const DType dtype = computed_dtype(x->dtype());
  if (dtype == x->dtype() || !x->type().has_rank) return x;
  Value*& wide = widened_[x];
  if (wide) return wide;
  // Passes fold a list only if it is a plain constant. Weights stay narrow until they are packed.
  wide = is_constant_list(x) ? builder_.constant(as_floats(*file_, *x->constant(), stop_))
                             : builder_.add_glue(ops::Cast{dtype}, {x});
  return wide;
}

bool GraphImporter::can_import(const Layer& layer) const {
  bool all_can = has_implementation(*file_, layer);
  for (const Body& body : layer.bodies) {
    for_each_layer(*body.network, [&](const Network& /*network*/, const Layer& inner) {
      all_can = all_can && has_implementation(*file_, inner);
    });
  }
  return all_can && std::ranges::all_of(layer.inputs, [&](TensorId id) { return values_[id]; });
}

std::optional<GraphImporter::Need> GraphImporter::add_layer(const Layer& layer) {
  if (!can_import(layer)) return std::nullopt;
  builder_.begin_source(describe_layer(layer, path_));
  std::optional<Need> need;
  refusals_.attempt(layer.type, layer.name, [&] { need = apply(layer); });
  return need;
}

std::optional<GraphImporter::Need> GraphImporter::apply(const Layer& layer) {
  std::vector<Value*> inputs;
  for (const TensorId id : layer.inputs) inputs.push_back(values_[id]);
  if (!std::ranges::all_of(inputs, [](const Value* x) { return x->type().has_rank; }))
    return Need();
  try {
    Operator op(*this, layer, inputs);
    const std::vector<Value*> results = import_operator(op).values;
    for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
      const TensorId id = layer.outputs[i];
      Value* y = i < results.size() ? results[i] : nullptr;
      support(y || !is_read(id), "its output {}", i);
      if (!y) continue;
      bind(id, y->type().has_rank ? formats::named(builder_, y, network_.tensors[id].name) : y);
    }
    return std::nullopt;
  } catch (const NeedsRunTime& need) {
    for (const TensorId id : layer.outputs) values_[id] = nullptr;
    return formats::operands_to_reveal(need, inputs);
  }
}

std::vector<Value*> GraphImporter::defer(std::size_t first, Need revealed) {
  std::vector<TensorId> ids;
  std::vector<Value*> values;
  for (TensorId id = 0; id < values_.size(); ++id) {
    if (!values_[id] || std::cmp_less(last_readers_[id], first)) continue;
    ids.push_back(id);
    values.push_back(values_[id]);
    // Each of these could otherwise cost another deferral.
    if (follows_from_sizes(values.back())) revealed.push_back(values.back());
  }
  std::vector<std::size_t> pending;
  std::vector<Type> claims;
  std::vector<Value*> results;
  for (const Layer& result : network_.results) {
    Value* known = values_[result.inputs[0]];
    if (!known) {
      const DType dtype = to_dtype(network_.tensors[result.inputs[0]].precision);
      pending.push_back(results.size());
      claims.push_back({.encoding = {computed_dtype(dtype)}, .has_rank = false});
    }
    results.push_back(known ? widened(known) : nullptr);
  }
  const auto remainder = [file = file_, network = &network_, path = path_, first, ids, pending](
                             Builder& builder, std::span<Value* const> given, const Stop& stop) {
    file->begin_import();
    GraphImporter importer(file, *network, path, builder, stop);
    for (std::size_t i = 0; i < ids.size(); ++i) importer.bind(ids[i], given[i]);
    const std::vector<Value*> all = importer.run(first);
    std::vector<Value*> wanted;
    for (const std::size_t place : pending) wanted.push_back(all[place]);
    return wanted;
  };
  const std::vector<Value*> later =
      formats::defer(builder_, values, revealed, std::move(claims), remainder);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    bind(network_.results[pending[i]].inputs[0], later[i]);
    results[pending[i]] = later[i];
  }
  return results;
}

}  // namespace sanderling::openvino
