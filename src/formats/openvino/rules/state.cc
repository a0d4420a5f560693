// Variables. ReadValue's input is what it gives until the variable has been assigned.
#include "ops/state.h"

#include <algorithm>
#include <array>

#include "formats/logic.h"
#include "formats/loop.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/graph_importer.h"
#include "formats/openvino/rules.h"
#include "ops/control_flow.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::openvino {
namespace {

/// The first value, if it is known now.
std::optional<Tensor> fixed_first_value(Operator& op, const Port& port, DType dtype) {
  Value* given = op.optional_input(0);
  if (!given) {
    Shape shape = port.shape;
    std::ranges::replace(shape, -1, 0);
    op.file().budget().charge(element_count(shape));
    return Tensor(dtype, shape);
  }
  if (const Tensor* data = stored_constant(given))
    return data->dtype() == given->dtype() ? *data : as_floats(op.file(), *data, op.scope().stop());
  const Node* maker = given->producer;
  if (!maker || !maker->op.as<ops::Expand>() || sole_number(maker->input(0)) != 0 ||
      !all_constant(given->shape()))
    return std::nullopt;
  op.file().budget().charge(element_count(to_shape(given->shape())));
  return Tensor(dtype, to_shape(given->shape()));
}

/// `stored`, unless it has no elements.
Value* stored_or_else(Builder& builder, Value* stored, Value* otherwise) {
  Value* count = builder.add(ops::ShapeOf{{product(ops::axis_sizes(stored))}, {}}, {stored});
  Value* is_set = formats::compare_with_number(builder, formats::Relation::kGreater, count, 0);
  std::array regions = {formats::Region(builder), formats::Region(builder)};
  for (const int side : {0, 1}) {
    Builder& inner = regions[side].builder;
    const std::array inputs = {inner.input(stored->type()), inner.input(otherwise->type())};
    inner.output(inputs[side]);
  }
  return builder.add_node(ops::If{}, {is_set, stored, otherwise},
                          {regions[0].graph, regions[1].graph})[0];
}

Results read_value(Operator& op) {
  Builder& builder = op.builder();
  ModelFile& file = op.file();
  require(op.output_count() == 1, "it has one output");
  const Port& port = op.scope().network().tensors[op.layer().outputs[0]];
  const int variable = file.find_variable(op.layer());
  Type type = file.variables()[variable].type;
  require(type.rank() == std::ssize(port.shape),
          "another ReadValue gives its variable another rank");
  if (std::optional<Tensor> first = fixed_first_value(op, port, type.dtype())) {
    if (type.rank() > 0 && port.shape[0] >= 0) type.shape[0] = port.shape[0];
    require(first->dtype() == type.dtype() && conforms(*first, type),
            "the first value does not fit the variable's type, {}", to_string(type));
    file.fix_initial_value(variable, std::move(type), std::move(*first));
  }
  type = file.variables()[variable].type;
  // Each reading has sizes of its own.
  Value* stored = builder.add(ops::ReadVariable{variable, ops::covering_type(type, type)}, {});
  if (file.has_fixed_initial_value(variable) || !op.has_input(0)) return stored;
  support(type.rank() > 0, "a scalar variable whose first value is computed");
  require(op.input(0)->rank() == type.rank() && op.input(0)->dtype() == type.dtype(),
          "the first value does not fit the variable's type, {}", to_string(type));
  stored = stored_or_else(builder, stored, op.input(0));
  if (port.shape[0] < 0) return stored;
  Dims sizes = ops::axis_sizes(stored);
  sizes[0] = port.shape[0];
  return ops::reshape(builder, stored, sizes);
}

Results assign(Operator& op) {
  const int variable = op.file().find_variable(op.layer());
  if (variable >= 0) op.builder().add_node(ops::AssignVariable{variable}, {op.input(0)});
  return op.input(0);
}

constexpr Rule kRules[] = {{"Assign", assign}, {"ReadValue", read_value}};

}  // namespace

std::span<const Rule> state_rules() { return kRules; }

}  // namespace sanderling::openvino
