#include "formats/openvino/model_file.h"

#include <algorithm>

#include "formats/openvino/element_types.h"
#include "formats/refusals.h"

namespace sanderling::openvino {
namespace {

constexpr std::int64_t kImportsPerLayer = 64;
constexpr std::int64_t kImportsAlwaysAllowed = 10'000;

/// The XML does not name its weights file. A model from memory has no name either, so there it is
/// the one file that the caller supplied.
std::string weights_name(const ModelBytes& model) {
  if (model.file_name.empty())
    return model.external_data.size() == 1 ? model.external_data.begin()->first : "model.bin";
  std::filesystem::path name = model.file_name;
  const bool is_in_capitals = name.extension() == ".XML";
  name.replace_extension(".bin");
  std::error_code ignored;
  if (is_in_capitals && !exists(model.folder.value_or("") / name, ignored))
    name.replace_extension(".BIN");
  return name;
}

}  // namespace

ModelFile::ModelFile(const ModelBytes& bytes, const Stop& stop)
    : bytes_(bytes),
      document_(parse_document(bytes.bytes, stop)),
      weights_(bytes, budget_),
      weights_name_(weights_name(bytes)) {
  for_each_layer(document_.network, [&](const Network& network, const Layer& layer) {
    stop.check();
    ++layer_count_;
    if (layer.outputs.empty()) return;
    const Port& port = network.tensors[layer.outputs[0]];
    const auto read = [&] {
      if (layer.type == "Const") load_constant(layer, port.name);
      if (layer.type == "ReadValue") declare_variable(layer, port);
    };
    with_context(read, [&] { return fmt::format("tensor '{}'", port.name); });
  });
}

void ModelFile::load_constant(const Layer& layer, const std::string& name) {
  const Attributes& data = layer.attributes;
  const bool is_coded = data.text("element_type") == "nf4";
  const std::optional<DType> dtype =
      is_coded ? DType::kUInt4 : find_dtype(data.text("element_type"));
  if (!dtype) return;
  const std::optional<Shape> shape = data.shape("shape");
  formats::require(shape && std::ranges::count(*shape, -1) == 0, "its shape is not fixed");
  const std::int64_t offset = data.integer("offset");
  const std::int64_t size = data.integer("size");
  formats::require(offset >= 0 && size >= 0, "its offset or size is negative");
  const bool is_empty = element_count(*shape) == 0;
  formats::require(is_empty || size > 0, "its size is 0, but its shape is {}", to_string(*shape));
  Tensor stored = is_empty ? Tensor(*dtype, *shape)
                           : weights_.load(weights_name_, offset, size, *dtype, *shape);
  if (is_coded) stored = decode_normal_floats(stored);
  constants_[&layer] = bytes_.overrides->apply(name, std::move(stored));
}

const Tensor& ModelFile::constant(const Layer& layer) const {
  formats::support(constants_.contains(&layer), "element type '{}'",
                   layer.attributes.text("element_type"));
  return constants_.at(&layer);
}

const CustomOperator* ModelFile::find_custom(const Layer& layer) const {
  const auto found = bytes_.custom_operators.find(layer.type);
  return found == bytes_.custom_operators.end() ? nullptr : &found->second;
}

void ModelFile::begin_import() {
  budget_ = {};
  budget_.add_file(bytes_.bytes.size());
  for (const auto& [name, data] : bytes_.external_data) budget_.add_file(data.bytes().size());
  for (const auto& file : weights_.files()) budget_.add_file(file->bytes().size());
  layers_left_ = kImportsAlwaysAllowed + kImportsPerLayer * layer_count_;
}

void ModelFile::charge_layers(std::size_t count) {
  layers_left_ -= static_cast<std::int64_t>(count) + 1;
  if (layers_left_ >= 0) return;
  fail(ErrorCode::kLimitExceeded,
       "the shapes in its nested loops do not settle within the limit of {} passes",
       kImportsPerLayer);
}

void ModelFile::declare_variable(const Layer& layer, const Port& port) {
  const std::string name(layer.attributes.text("variable_id"));
  if (!variable_places_.emplace(name, variables_.size()).second) return;
  const DType dtype = computed_dtype(to_dtype(port.precision));
  Shape shape = port.shape;
  if (!shape.empty()) shape[0] = -1;
  Dims sizes = to_dims(shape);
  for (Dim& size : sizes) size = size == -1 ? Dim::unknown() : size;
  std::ranges::replace(shape, -1, 0);
  variables_.push_back({name, {{dtype}, std::move(sizes)}, Tensor(dtype, shape)});
  is_fixed_.push_back(false);
}

int ModelFile::find_variable(const Layer& layer) const {
  const std::string_view name = layer.attributes.text("variable_id");
  const auto found = variable_places_.find(name);
  return found == variable_places_.end() ? -1 : found->second;
}

void ModelFile::fix_initial_value(int variable, Type type, Tensor value) {
  if (are_sealed_ || is_fixed_[variable]) return;
  variables_[variable].type = std::move(type);
  variables_[variable].initial = std::move(value);
  is_fixed_[variable] = true;
}

}  // namespace sanderling::openvino
