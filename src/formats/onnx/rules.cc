#include "formats/onnx/rules.h"

#include "formats/onnx/families.h"

namespace sanderling::onnx {

const Rule* find_rule(std::string_view type) {
  static const formats::RuleTable<Operator> table = all_families();
  return table.find(type);
}

}  // namespace sanderling::onnx
