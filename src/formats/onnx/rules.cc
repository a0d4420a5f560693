#include "formats/onnx/rules.h"

namespace sanderling::onnx {

const Rule* find_rule(std::string_view type) {
  static const formats::RuleTable<Operator> table = {
      elementwise_rules(),   matrix_rules(),    movement_rules(),
      normalization_rules(), quantized_rules(), reduction_rules(),
      resize_rules(),        shape_rules(),     window_rules()};
  return table.find(type);
}

}  // namespace sanderling::onnx
