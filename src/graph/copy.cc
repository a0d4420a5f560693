#include "graph/copy.h"

#include "base/error.h"

namespace sanderling {

Value* Copier::input_for(const Value& original) {
  Value* added = input(original.type());
  added->name = original.name;
  return twins_[&original] = added;
}

Value* Copier::twin(const Value& original) {
  Value*& found = twins_[&original];
  if (found) return found;
  ensure(original.constant(), "a value is copied before its users");
  found = new_value(original.fact);
  found->name = original.name;
  found->sources = original.sources;
  return found;
}

void Copier::copy(const Node& node) {
  Node edited = node;
  edited.outputs.clear();
  for (Value*& input : edited.inputs) input = input ? twin(*input) : nullptr;
  const Node& added = *with_context([&] { return &insert(std::move(edited)); },
                                    [&] { return describe(graph_, node); });
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    added.outputs[i]->name = node.outputs[i]->name;
    substitute(*node.outputs[i], added.outputs[i]);
  }
}

}  // namespace sanderling
