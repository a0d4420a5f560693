#include "formats/coreml/read_network.h"

#include <algorithm>
#include <set>

#include "formats/coreml/features.h"
#include "formats/coreml/layer_types.h"
#include "formats/node_limit.h"
#include "formats/refusals.h"

namespace sanderling::coreml {
namespace {

Binding literal(const Integers& list) { return {.literal = make_tensor(list, {std::ssize(list)})}; }

/// The axes to add to an early network's array, for it to be [sequence, channels, height, width].
Integers missing_axes(const Feature& array) {
  const std::size_t rank = array.shape.size();
  formats::require(rank == 1 || rank == 3, "input '{}' has shape {}, but must have rank 1 or 3",
                   array.name, to_string(array.shape));
  return rank == 1 ? Integers{0, 2, 3} : Integers{0};
}

class NetworkReader {
 public:
  NetworkReader(const Message& network, std::shared_ptr<const void> owner)
      : network_(network), owner_(std::move(owner)), maps_images_to_rank_4_(network.flag(6)) {
    function_.omits_batch_axis = !network.flag(5);
    for (const Message& step : network.messages(2)) preprocessing_[step.text(1)] = step;
  }

  Function read(const Message& description, const Stop& stop) {
    const std::vector<Feature> inputs = read_features(description.messages(1));
    for (const Feature& input : inputs) declare_input(input);
    for (const Feature& input : inputs) prepare_input(input);
    if (!inputs.empty()) function_.metadata = describe_input(inputs[0]);
    const std::vector<Message> layers = network_.messages(1);
    formats::check_operator_count(layers.size());
    for (const Message& layer : layers) {
      stop.check();
      add_layer(layer);
    }
    if (network_.has(100) || network_.has(101)) add_classifier(description);
    for (const Feature& output : read_features(description.messages(10))) add_output(output);
    return std::move(function_);
  }

 private:
  /// A blob may be written again, and is then a value of another name, such as "conv1#2".
  Port write(std::string_view blob, std::optional<DType> dtype = DType::kFloat32) {
    std::string name(blob);
    while (!names_.insert(name).second) name = fmt::format("{}#{}", blob, ++rewrites_[blob] + 1);
    current_[blob] = name;
    return {name, dtype};
  }

  Binding current(std::string_view blob) const {
    const auto found = current_.find(blob);
    formats::require(found != current_.end(), "no layer computes '{}' before it is used", blob);
    return {found->second};
  }

  /// Replaces a blob with the result of an ML Program operation on it and a constant.
  void update(std::string_view blob, const char* type, const char* parameter, Binding constant) {
    Operation& operation = function_.block.operations.emplace_back(Operation{type, ""});
    operation.arguments = {{"x", {current(blob)}}, {parameter, {std::move(constant)}}};
    operation.outputs = {write(blob)};
    operation.name = operation.outputs[0].name;
  }

  void declare_input(const Feature& input) {
    Port& port = function_.block.inputs.emplace_back(write(input.name, input.dtype));
    formats::require(port.name == input.name, "two inputs are named '{}'", input.name);
    if (input.kind != Feature::Kind::kOther) port.shape = input.shape;
    function_.suggested_shapes.push_back(input.usual_shape);
  }

  void prepare_input(const Feature& input) {
    if (is_integer(input.dtype))
      update(input.name, "cast", "dtype", {.literal = make_tensor<std::string>({"fp32"}, {})});
    if (input.is_image()) {
      preprocess(input);
      if (!function_.omits_batch_axis && !maps_images_to_rank_4_)
        update(input.name, "expand_dims", "axes", literal({0}));
    } else if (input.kind == Feature::Kind::kArray && function_.omits_batch_axis) {
      update(input.name, "expand_dims", "axes", literal(missing_axes(input)));
    }
  }

  void preprocess(const Feature& image) {
    // A step without a name is for the only input.
    const Message step = preprocessing_[preprocessing_.contains(image.name) ? image.name : ""];
    if (step.has(11)) {
      const Tensor mean = step.message(11).reals(1, DType::kFloat32, owner_);
      formats::require(std::ssize(mean) == element_count(image.usual_shape),
                       "the mean image has {} elements, for input '{}' of shape {}", mean.size(),
                       image.name, to_string(image.usual_shape));
      update(image.name, "sub", "y", {.literal = reshaped(mean, image.usual_shape)});
    }
    const Message scaler = step.message(10);
    const float scale = scaler.real(10);
    if (scale != 0 && scale != 1)
      update(image.name, "mul", "y", {.literal = make_tensor(std::vector{scale}, {})});
    std::vector biases = {scaler.real(20), scaler.real(21), scaler.real(22)};
    if (image.kind == Feature::Kind::kRgb) std::ranges::reverse(biases);
    if (image.kind == Feature::Kind::kGrey) biases = {scaler.real(30)};
    if (std::ranges::count(biases, 0.0F) < std::ssize(biases))
      update(image.name, "add", "y", {.literal = make_tensor(biases, {std::ssize(biases), 1, 1})});
  }

  void add_layer(const Message& layer) {
    const Message::Number field = layer.choice(kFirstLayerType);
    Operation& operation = function_.block.operations.emplace_back(
        Operation{layer_type_name(field), std::string(layer.text(1))});
    formats::require(field != 0, "layer '{}' has no type", operation.name);
    operation.layer = layer.message(field);
    for (const std::string_view blob : layer.texts(2))
      operation.arguments[kLayerInputs].push_back(current_or_unknown(blob));
    for (const std::string_view blob : layer.texts(3)) {
      operation.outputs.push_back(write(blob));
      last_blob_ = blob;
    }
    if (operation.name.empty()) operation.name = last_blob_;
    if (operation.type == "branch" || operation.type == "loop")
      last_control_flow_ = function_.block.operations.size() - 1;
  }

  /// A branch or a loop, which is refused, writes blobs that it does not list.
  Binding current_or_unknown(std::string_view blob) {
    if (last_control_flow_ && !current_.contains(blob))
      function_.block.operations[*last_control_flow_].outputs.push_back(write(blob));
    return current(blob);
  }

  void add_classifier(const Message& description) {
    const std::vector<std::string_view> texts = network_.message(100).texts(1);
    const Binding classes =
        texts.empty()
            ? literal(network_.message(101).integers(1))
            : Binding{.literal = make_tensor(std::vector<std::string>(texts.begin(), texts.end()),
                                             {std::ssize(texts)})};
    const std::string_view scores = network_.text(200).empty() ? last_blob_ : network_.text(200);
    Operation operation{"classify", ""};
    operation.arguments = {{"probabilities", {current_or_unknown(scores)}}, {"classes", {classes}}};
    operation.outputs = {write(description.text(11), std::nullopt)};
    if (!description.text(12).empty()) operation.outputs.push_back(write(description.text(12)));
    operation.name = operation.outputs[0].name;
    function_.block.operations.push_back(std::move(operation));
  }

  void add_output(const Feature& output) {
    const bool is_array = output.kind == Feature::Kind::kArray;
    current_or_unknown(output.name);
    if (is_array && function_.omits_batch_axis) {
      // Sizes of 0 are those of the blob. The declared sizes are often wrong, but not their number.
      if (output.shape.size() == 1) {
        update(output.name, "reshape", "shape", literal({-1}));
      } else if (output.shape.size() == 3) {
        update(output.name, "reshape", "shape", literal({-1, 0, 0}));
      } else {
        update(output.name, "expand_dims", "axes", literal({1}));
      }
    }
    function_.block.outputs.push_back(
        {current(output.name).name, is_array ? std::optional(output.dtype) : std::nullopt});
    function_.output_names.emplace_back(output.name);
  }

  Message network_;
  std::shared_ptr<const void> owner_;
  bool maps_images_to_rank_4_;
  std::map<std::string_view, Message> preprocessing_;
  Function function_{"main"};
  std::set<std::string> names_;
  std::map<std::string_view, std::string> current_;  // The value that each blob holds.
  std::map<std::string_view, int> rewrites_;
  std::string_view last_blob_;
  std::optional<std::size_t> last_control_flow_;
};

}  // namespace

Function read_network(const Message& network, const Message& description,
                      const std::shared_ptr<const void>& owner, const Stop& stop) {
  return NetworkReader(network, owner).read(description, stop);
}

}  // namespace sanderling::coreml
