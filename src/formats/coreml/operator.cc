#include "formats/coreml/operator.h"

#include <algorithm>

#include "formats/coreml/rules.h"
#include "graph/elements.h"
#include "ops/indexing.h"

namespace sanderling::coreml {
namespace {

/// Makes the values that an argument of Operator::call() stands for.
struct MakeValues {
  Builder& builder;

  Values operator()(Value* value) const { return value ? Values{value} : Values(); }
  Values operator()(const Values& values) const { return values; }
  Values operator()(std::int64_t number) const {
    return {builder.constant(make_tensor(Integers{number}, {}))};
  }
  Values operator()(float number) const { return {ops::scalar(builder, number, {})}; }
  Values operator()(std::string_view text) const {
    return {builder.constant(make_tensor(std::vector{std::string(text)}, {}))};
  }
  Values operator()(const Integers& list) const { return {ops::integers(builder, list)}; }
};

}  // namespace

const Shape* Operator::declared_shape() const {
  if (operation_.outputs.empty() || !scope_.place().checks_shapes) return nullptr;
  const std::optional<Shape>& shape = operation_.outputs[0].shape;
  return shape ? &*shape : nullptr;
}

const Values& Operator::find(std::string_view name) {
  const auto found = arguments_.find(name);
  require(found != arguments_.end(), "its argument '{}' is missing", name);
  read_.insert(found->first);
  return found->second;
}

Value* Operator::encoded_input(std::string_view name) {
  const Values& values = find(name);
  require(values.size() == 1, "its argument '{}' has {} values", name, values.size());
  return values[0];
}

Value* Operator::input(std::string_view name) {
  return ops::reinterpret(builder(), encoded_input(name), nullptr);
}

Values Operator::inputs(std::string_view name) {
  Values values = find(name);
  for (Value*& value : values) value = ops::reinterpret(builder(), value, nullptr);
  return values;
}

const Tensor& Operator::single(std::string_view name) {
  const Tensor& data = formats::constant_data(input(name), name);
  require(data.size() == 1, "its argument '{}' has shape {}", name, to_string(data.shape()));
  return data;
}

std::int64_t Operator::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  if (fallback && !has(name)) return *fallback;
  single(name);
  return integers(name)[0];
}

float Operator::real(std::string_view name, std::optional<float> fallback) {
  if (fallback && !has(name)) return *fallback;
  const Tensor& data = single(name);
  require(data.dtype() != DType::kString, "its argument '{}' is a string", name);
  return static_cast<float>(Reader(data).real(0));
}

std::string Operator::text(std::string_view name, std::string_view fallback) {
  if (!has(name)) return std::string(fallback);
  const Tensor& data = single(name);
  require(data.dtype() == DType::kString, "its argument '{}' is not a string", name);
  std::string text = data.values<std::string>()[0];
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

Integers Operator::integers(std::string_view name, std::optional<Integers> fallback) {
  if (fallback && !has(name)) return *fallback;
  const Value* list = input(name);
  if (product(list->shape()) == 0) return {};
  if (list->dtype() != DType::kBool) return formats::constant_integers(list, name);
  require(formats::constant_data(list, name).size() <= kSmallTensor, "'{}' is too long", name);
  return Reader(*list->constant()).integers();
}

int Operator::axis(int rank, std::optional<std::int64_t> fallback) {
  return ops::resolve_axis(integer("axis", fallback), rank);
}

void Operator::refuse_unread_arguments() const {
  for (const auto& [name, values] : arguments_)
    support(read_.contains(name), "argument '{}'", name);
}

Values Operator::call_for_all(std::string_view type, std::initializer_list<Given> arguments) const {
  Arguments made;
  for (const Given& given : arguments) {
    Values values = std::visit(MakeValues{builder()}, given.value);
    if (!values.empty()) made[given.name] = std::move(values);
  }
  const Rule* rule = find_rule(type);
  ensure(rule != nullptr, "a layer is made of known operations");
  Operator inner(scope_, operation_, std::move(made));
  return rule->import(inner).values;
}

}  // namespace sanderling::coreml
