#include "graph/builder.h"

#include "base/limits.h"
#include "graph/infer.h"

namespace sanderling {

void Builder::begin_source(SourceOperator source) {
  sources_ = graph_.provenance->add(std::move(source));
}

Value* Builder::input(const Encoding& encoding, const Shape& shape) {
  Dims dims = to_dims(shape);
  for (Dim& size : dims) {
    if (size == -1) size = Dim::unknown();
  }
  return input(Type{encoding, std::move(dims)});
}

Value* Builder::input(Type type) {
  for (int axis = 0; axis < type.rank(); ++axis) {
    Dim& size = type.shape[axis];
    if (!size.is_constant()) size = Dim::symbol(input_axes_ + axis);
  }
  verify(type);
  input_axes_ += type.rank();
  Value* value = graph_.inputs.emplace_back(new_value({std::move(type)}));
  value->is_input = true;
  return value;
}

void Builder::output(Value* value) {
  ++value->uses;
  graph_.outputs.push_back(value);
}

Value* Builder::constant(Tensor data, std::shared_ptr<const Quantization> quantization) {
  Fact fact = Fact::of(std::move(data), std::move(quantization));
  verify(fact.type);
  return new_value(std::move(fact));
}

Value* Builder::add(Op op, std::vector<Value*> inputs, std::optional<Encoding> result) {
  Node node{std::move(op), std::move(inputs), std::move(result)};
  node.sources = sources_;
  return insert(std::move(node)).output();
}

Value* Builder::add_glue(Op op, std::vector<Value*> inputs, std::optional<Encoding> result) {
  return insert({std::move(op), std::move(inputs), std::move(result)}).output();
}

std::vector<Value*> Builder::add_node(Op op, std::vector<Value*> inputs,
                                      std::vector<std::shared_ptr<Graph>> regions) {
  Node node{std::move(op), std::move(inputs), std::nullopt, std::move(regions)};
  node.sources = sources_;
  return insert(std::move(node)).outputs;
}

Node& Builder::insert(Node node) {
  if (std::ssize(graph_.nodes) >= kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the graph is above the limit of {} nodes", kMaxNodes);
  }
  std::vector<const Fact*> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value* input : node.inputs) inputs.push_back(input ? &input->fact : nullptr);
  std::vector<Fact> outputs = infer(node, inputs);

  Node& inserted = *graph_.nodes.insert(position_, std::move(node));
  for (Value* input : inserted.inputs) {
    if (input != nullptr) ++input->uses;
  }
  for (Fact& output : outputs) {
    inserted.outputs.emplace_back(new_value(std::move(output)))->producer = &inserted;
  }
  return inserted;
}

Value* Builder::new_value(Fact fact) {
  const int id = static_cast<int>(graph_.values.size());
  return &graph_.values.emplace_back(Value{id, std::move(fact)});
}

}  // namespace sanderling
