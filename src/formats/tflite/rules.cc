#include "formats/tflite/rules.h"

#include "formats/tflite/families.h"

namespace sanderling::tflite {

const Rule* find_rule(std::string_view type) {
  static const formats::RuleTable<Operator> table = all_families();
  return table.find(type);
}

}  // namespace sanderling::tflite
