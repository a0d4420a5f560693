// Constants, and operators that read or change a shape alone.
#include "ops/shape.h"

#include <algorithm>

#include "formats/onnx/graph_importer.h"
#include "formats/onnx/rules.h"
#include "graph/elements.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

Tensor constant_tensor(Operator& op) {
  if (op.has("value_int")) return make_tensor(Integers{op.integer("value_int")}, {});
  if (op.has("value_float")) return make_tensor(std::vector{op.real("value_float")}, {});
  if (op.has("value_ints")) {
    const Integers values = op.integers("value_ints");
    return make_tensor(values, {std::ssize(values)});
  }
  if (op.has("value_floats")) {
    const std::vector<float> values = op.reals("value_floats");
    return make_tensor(values, {std::ssize(values)});
  }
  if (op.has("value_string"))
    return make_tensor(std::vector{std::string(op.text("value_string", ""))}, {});
  if (op.has("value_strings")) {
    const std::vector<std::string_view> values = op.texts("value_strings");
    return make_tensor(std::vector<std::string>(values.begin(), values.end()),
                       {std::ssize(values)});
  }
  if (op.has("sparse_value")) return op.sparse_tensor("sparse_value");
  if (!op.has("value")) op.refuse_unread_attributes();
  return op.tensor("value");
}

Results constant(Operator& op) {
  return op.builder().constant(
      op.scope().file().overrides().apply(op.node().outputs[0], constant_tensor(op)));
}

Results constant_of_shape(Operator& op) {
  const Tensor element = op.has("value") ? op.tensor("value") : Tensor(DType::kFloat32, {});
  Value* scalar = op.builder().constant(reshaped(element, {}));
  return op.builder().add(ops::Expand{}, {scalar, op.input(0)});
}

Results identity(Operator& op) { return op.any_input(0); }

bool is_zero(const Value* x, std::string_view role) {
  const Tensor& data = formats::constant_data(x, role);
  require(data.size() == 1 && data.dtype() != DType::kString, "the {} must be one number", role);
  return Reader(data).real(0) == 0;
}

Results dropout(Operator& op) {
  op.ignore({"ratio", "seed"});
  const bool is_training = op.has_input(2) && !is_zero(op.input(2), "training mode");
  support(!is_training || (op.has_input(1) && is_zero(op.input(1), "ratio")),
          "training mode, which drops elements at random");
  Value* x = op.input(0);
  if (!op.uses_output(1)) return x;
  Builder& builder = op.builder();
  Value* kept = ops::scalar(builder, 1, {op.opset() < 10 ? x->dtype() : DType::kBool});
  return std::vector{
      x, builder.add(ops::Expand{}, {kept, ops::sizes(builder, x, ops::axis_sizes(x))})};
}

Results shape(Operator& op) {
  Value* x = op.encoded_input(0);
  const std::int64_t rank = x->rank();
  const auto position = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = position(op.integer("start", 0));
  const std::int64_t end = std::max(position(op.integer("end", rank)), start);
  const Dims sizes = ops::axis_sizes(x);
  return op.builder().add(
      ops::ShapeOf{Dims(sizes.begin() + start, sizes.begin() + end), {end - start}}, {x});
}

Results size(Operator& op) {
  Value* x = op.encoded_input(0);
  return op.builder().add(ops::ShapeOf{{product(ops::axis_sizes(x))}, {}}, {x});
}

Results reshape(Operator& op) {
  return op.builder().add(ops::Reshape{.zero_copies = !op.flag("allowzero")},
                          {op.moved_input(0), op.input(1)});
}

Results flatten(Operator& op) {
  Value* x = op.moved_input(0);
  const int axis = op.integer("axis", 1) == x->rank() ? x->rank() : op.axis(x->rank(), 1);
  return formats::as_matrix(op.builder(), x, axis);
}

Results squeeze(Operator& op) {
  const Value* list = op.list("axes", 1, 13);
  const Integers axes = list != nullptr ? formats::constant_integers(list, "axes") : Integers();
  return formats::squeeze(op.builder(), op.moved_input(0), axes);
}

Results unsqueeze(Operator& op) {
  const Value* axes = op.list("axes", 1, 13);
  require(axes != nullptr, "the axes are missing");
  return ops::unsqueeze(op.builder(), op.moved_input(0), formats::constant_integers(axes, "axes"));
}

constexpr Rule kRules[] = {
    {"Constant", constant}, {"ConstantOfShape", constant_of_shape},
    {"Dropout", dropout},   {"Flatten", flatten},
    {"Identity", identity}, {"Reshape", reshape},
    {"Shape", shape},       {"Size", size},
    {"Squeeze", squeeze},   {"Unsqueeze", unsqueeze},
};

}  // namespace

std::span<const Rule> shape_rules() { return kRules; }

}  // namespace sanderling::onnx
