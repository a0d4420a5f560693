#include "formats/coreml/program.h"

#include <algorithm>
#include <set>

namespace sanderling::coreml {

Operation::Operation(std::string type, std::string name)
    : type(std::move(type)), name(std::move(name)) {}

void for_each_operation(const Block& block, const std::function<void(const Operation&)>& visit) {
  for (const Operation& operation : block.operations) {
    visit(operation);
    for (const Block& inner : operation.blocks) for_each_operation(inner, visit);
  }
}

std::vector<std::string> names_read_from(const Block& block, std::size_t first) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  const auto read = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const Operation& operation : std::span(block.operations).subspan(first)) {
    for (const auto& [parameter, bindings] : operation.arguments) {
      for (const Binding& binding : bindings) {
        if (!binding.literal) read(binding.name);
      }
    }
    for (const Block& inner : operation.blocks) std::ranges::for_each(inner.captures, read);
    for (const Port& output : operation.outputs) seen.insert(output.name);
  }
  for (const Port& output : block.outputs) read(output.name);
  return names;
}

}  // namespace sanderling::coreml
