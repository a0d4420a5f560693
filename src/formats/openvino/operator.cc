#include "formats/openvino/operator.h"

#include "formats/decompose.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/graph_importer.h"

namespace sanderling::openvino {

Operator::Operator(GraphImporter& scope, const Layer& layer, std::vector<Value*> inputs)
    : scope_(scope), layer_(layer), inputs_(std::move(inputs)) {}

ModelFile& Operator::file() const { return scope_.file(); }

Builder& Operator::builder() const { return scope_.builder(); }

Value* Operator::input(int index) const { return scope_.widened(stored_input(index)); }

std::vector<Value*> Operator::inputs() const {
  std::vector<Value*> values(inputs_.size());
  for (int i = 0; i < input_count(); ++i) values[i] = input(i);
  return values;
}

Value* Operator::stored_input(int index) const {
  formats::require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

Value* Operator::indices(int index) const {
  Value* x = input(index);
  formats::require(is_integer(x->dtype()), "input {} must hold integers, not {}", index,
                   to_string(x->type()));
  return formats::cast(builder(), x, DType::kInt64);
}

Value* Operator::list(int index) const { return formats::flatten(builder(), indices(index)); }

int Operator::axis_input(int index, int rank) const {
  return ops::resolve_axis(formats::constant_integer(input(index), "axis"), rank);
}

int Operator::axis(int rank, std::optional<std::int64_t> fallback) const {
  return ops::resolve_axis(data().integer("axis", fallback), rank);
}

DType Operator::dtype(std::string_view name, std::optional<std::string_view> fallback) const {
  return computed_dtype(to_dtype(data().text(name, fallback)));
}

}  // namespace sanderling::openvino
