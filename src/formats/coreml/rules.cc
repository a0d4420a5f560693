#include "formats/coreml/rules.h"

#include "formats/coreml/families.h"

namespace sanderling::coreml {

const Rule* find_rule(std::string_view type) {
  static const formats::RuleTable<Operator> table = all_families();
  return table.find(type);
}

}  // namespace sanderling::coreml
