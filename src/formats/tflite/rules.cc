#include "formats/tflite/rules.h"

namespace sanderling::tflite {

const Rule* find_rule(std::string_view type) {
  static const formats::RuleTable<Operator> table = {elementwise_rules(), image_rules(),
                                                     movement_rules(),    product_rules(),
                                                     reduction_rules(),   slice_rules()};
  return table.find(type);
}

}  // namespace sanderling::tflite
