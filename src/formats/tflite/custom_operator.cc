#include "formats/tflite/custom_operator.h"

#include "formats/tflite/flex_buffer.h"
#include "formats/tflite/subgraph_importer.h"
#include "ops/custom.h"

namespace sanderling::tflite {
namespace {

constexpr std::string_view kCustomPrefix = "custom:";

std::optional<Quantization> quantization_in(const Encoding& encoding) {
  return encoding.quantization ? std::optional(*encoding.quantization) : std::nullopt;
}

OperatorNode describe_custom_node(const Operator& op) {
  const std::span<const std::byte> options = op.custom_options();
  const Integers outputs = op.file().integers(op.table().outputs());
  OperatorNode node;
  if (!outputs.empty()) node.name = op.importer().tensor_name(outputs[0]);
  node.options.assign(reinterpret_cast<const char*>(options.data()), options.size());
  if (auto attributes = read_flex_map(options)) node.attributes = *std::move(attributes);
  for (int i = 0; i < op.input_count(); ++i) {
    node.input_quantization.push_back(op.has_input(i) ? quantization_in(op.input(i)->encoding())
                                                      : std::nullopt);
  }
  for (int i = 0; i < op.output_count(); ++i) {
    node.output_quantization.push_back(quantization_in(op.result(i)));
  }
  return node;
}

Results registered_operator(Operator& op) {
  const std::string code = op.file().operator_type(op.table()).substr(kCustomPrefix.size());
  const auto custom = std::make_shared<const CustomNode>(CustomNode{
      code, op.importer().source().bytes.custom_operators.at(code), describe_custom_node(op)});
  std::vector<Value*> operands(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.has_input(i)) operands[i] = op.plain_input(i);
  }
  const std::vector<Type> results = ops::Custom::probe(*custom, operands);
  if (std::ssize(results) != op.output_count()) {
    fail(ErrorCode::kOperatorFailed, "its shape rule gave {} outputs, but the model lists {}",
         results.size(), op.output_count());
  }
  for (int i = 0; i < op.output_count(); ++i) {
    if (results[i].dtype() == op.result(i).dtype) continue;
    fail(ErrorCode::kOperatorFailed, "its shape rule gave {} for output {}, but the model has {}",
         to_string(results[i].dtype()), i, to_string(op.result(i).dtype));
  }
  return op.builder().add_node(ops::Custom{custom, results}, operands);
}

}  // namespace

const Rule* find_custom_rule(const ModelBytes& model, std::string_view type) {
  static constexpr Rule kRegistered = {"CUSTOM", registered_operator};
  const bool is_registered = type.starts_with(kCustomPrefix) &&
                             model.custom_operators.contains(type.substr(kCustomPrefix.size()));
  return is_registered ? &kRegistered : nullptr;
}

std::string advice_for_missing(std::string_view type) {
  if (type == "custom:edgetpu-custom-op") {
    return "the model is compiled for the Edge TPU, and holds only that chip's code; load the file "
           "that was given to edgetpu_compiler";
  }
  if (type.starts_with("custom:Flex")) {
    return "a TensorFlow operator with no native form; convert the model without it, or register "
           "it in custom_operators";
  }
  return type.starts_with(kCustomPrefix) ? "register it in custom_operators" : "";
}

}  // namespace sanderling::tflite
