#include "formats/onnx/dispatch.h"

#include "formats/onnx/graph_importer.h"
#include "formats/onnx/rules.h"
#include "ops/custom.h"

namespace sanderling::onnx {
namespace {

AttributeValue attribute_value(Operator& op, const Attribute& attribute) {
  using enum Attribute::Kind;
  op.ignore({attribute.name});
  switch (attribute.kind) {
    case kFloat: return double{attribute.real};
    case kInteger: return attribute.integer;
    case kString: return std::string(attribute.bytes);
    case kTensor: return Tensor::copy_of(op.tensor(attribute.name));
    case kSparseTensor: return op.sparse_tensor(attribute.name);
    case kFloats: return std::vector<double>(attribute.reals.begin(), attribute.reals.end());
    case kIntegers: return attribute.integers;
    case kStrings:
      return std::vector<std::string>(attribute.strings.begin(), attribute.strings.end());
    default:
      fail(ErrorCode::kUnsupported, "attribute '{}', of a type that a custom operator cannot take",
           attribute.name);
  }
}

Results import_custom(Operator& op, const CustomOperator& implementation) {
  OperatorNode node{name_of(op.node())};
  for (const Attribute& attribute : op.node().attributes) {
    node.attributes[std::string(attribute.name)] = attribute_value(op, attribute);
  }
  node.input_quantization.resize(op.input_count());
  node.output_quantization.resize(op.output_count());
  std::vector<Value*> operands(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) operands[i] = op.optional_input(i);

  const auto custom = std::make_shared<const CustomNode>(
      CustomNode{qualified_type(op.node()), implementation, std::move(node)});
  std::vector<Type> results = ops::Custom::probe(*custom, operands);
  if (std::ssize(results) < op.output_count()) {
    fail(ErrorCode::kOperatorFailed, "its shape rule gave {} outputs, but the node has {}",
         results.size(), op.output_count());
  }
  return op.builder().add_node(ops::Custom{custom, std::move(results)}, std::move(operands));
}

}  // namespace

bool has_implementation(const ModelFile& file, const NodeMessage& node) {
  return file.find_custom(node) != nullptr || find_rule(qualified_type(node)) != nullptr;
}

Results import_operator(Operator& op) {
  const CustomOperator* custom = op.scope().file().find_custom(op.node());
  return custom ? import_custom(op, *custom) : find_rule(qualified_type(op.node()))->import(op);
}

}  // namespace sanderling::onnx
