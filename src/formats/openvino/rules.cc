#include "formats/openvino/rules.h"

#include "formats/openvino/families.h"
#include "ops/custom.h"

namespace sanderling::openvino {
namespace {

constexpr int kNewestOpset = 17;
/// The writers of earlier opsets left attributes of the source framework, which mean nothing.
constexpr int kFirstTidyOpset = 9;

const Rule* find_rule(const Layer& layer) {
  static const formats::RuleTable<Operator> table = all_families();
  return layer.opset() >= 1 && layer.opset() <= kNewestOpset ? table.find(layer.type) : nullptr;
}

Results import_custom(Operator& op, const CustomOperator& implementation) {
  OperatorNode node{op.layer().name};
  for (const Attributes::Entry& entry : op.data().entries())
    node.attributes[entry.name] = entry.text;
  node.input_quantization.resize(op.input_count());
  node.output_quantization.resize(op.output_count());
  std::vector<Value*> operands = op.inputs();
  const auto custom = std::make_shared<const CustomNode>(
      CustomNode{op.layer().type, implementation, std::move(node)});
  std::vector<Type> results = ops::Custom::probe(*custom, operands);
  if (std::ssize(results) < op.output_count()) {
    fail(ErrorCode::kOperatorFailed, "its shape rule gave {} outputs, but the layer has {}",
         results.size(), op.output_count());
  }
  return op.builder().add_node(ops::Custom{custom, std::move(results)}, std::move(operands));
}

}  // namespace

void require_numpy_broadcast(const Operator& op) {
  op.data().choice<bool>("auto_broadcast", {{"numpy", true}, {"none", true}, {"explicit", true}});
}

bool has_implementation(const ModelFile& file, const Layer& layer) {
  return file.find_custom(layer) != nullptr || find_rule(layer) != nullptr;
}

Results import_operator(Operator& op) {
  if (const CustomOperator* custom = op.file().find_custom(op.layer()))
    return import_custom(op, *custom);
  Results results = find_rule(op.layer())->import(op);
  if (op.opset() >= kFirstTidyOpset) op.data().refuse_unread();
  return results;
}

}  // namespace sanderling::openvino
