// Constants, conversions, and operators that read or change a shape alone.
#include "ops/shape.h"

#include <algorithm>

#include "formats/integer_product.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/rules.h"
#include "ops/movement.h"
#include "ops/quantize.h"

namespace sanderling::openvino {
namespace {

Results constant(Operator& op) { return op.builder().constant(op.file().constant(op.layer())); }

Results identity(Operator& op) { return op.stored_input(0); }

Value* convert_to(Operator& op, DType dtype) {
  Builder& builder = op.builder();
  Value* x = op.stored_input(0);
  // After FakeQuantize to whole numbers, this lets the integers stay as they are.
  const bool is_dequantized = x->producer && x->producer->op.as<ops::Dequantize>();
  const Encoding source = is_dequantized ? x->producer->input(0)->encoding() : Encoding();
  if (is_8_bit(dtype) && source.is_per_tensor() && source.scale() == 1)
    return ops::reinterpret(builder, ops::quantize(builder, x, formats::unit_encoding(dtype)),
                            nullptr);
  // Weights stay narrow behind a cast of their own, and lists are widened at once.
  const bool is_weights = x->constant() && std::ranges::count(x->shape(), 1) < x->rank() - 1;
  return formats::cast(builder, is_weights ? x : op.input(0), dtype);
}

Results convert(Operator& op) { return convert_to(op, op.dtype("destination_type")); }

Results convert_like(Operator& op) {
  return convert_to(op, computed_dtype(op.stored_input(1)->dtype()));
}

Results shape_of(Operator& op) {
  Value* x = op.stored_input(0);
  const DType dtype = op.dtype("output_type", "i64");
  require(dtype == DType::kInt32 || dtype == DType::kInt64, "a shape is not {}", to_string(dtype));
  return op.builder().add(ops::ShapeOf{ops::axis_sizes(x), {x->rank()}, dtype}, {x});
}

Results reshape(Operator& op) {
  return op.builder().add(ops::Reshape{.zero_copies = op.data().flag("special_zero")},
                          {op.input(0), op.list(1)});
}

/// An axis that is longer than 1 stays.
Results squeeze(Operator& op) {
  Value* x = op.input(0);
  const bool may_skip = op.data().flag("allow_axis_skip");
  const Integers listed =
      op.has_input(1) ? formats::constant_integers(op.input(1), "axes") : Integers();
  if (listed.empty()) return formats::squeeze(op.builder(), x, {});
  const std::vector<bool> is_listed = ops::Reduce::reduced_axes(listed, x->rank());
  Integers axes;
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (is_listed[axis] && may_skip) formats::fixed_size(x, axis, "an input");
    if (is_listed[axis] && !provably_differ(x->shape()[axis], 1)) axes.push_back(axis);
  }
  return ops::squeeze(op.builder(), x, axes);
}

Results unsqueeze(Operator& op) {
  return ops::unsqueeze(op.builder(), op.input(0), formats::constant_integers(op.input(1), "axes"));
}

Results broadcast_to_shape(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* sizes = op.list(1);
  const bool maps_axes = op.data().choice<bool>(
      "mode", {{"numpy", false}, {"bidirectional", false}, {"explicit", true}, {"none", true}});
  if (maps_axes) {
    const Integers places = formats::constant_integers(op.input(2), "axes");
    const std::int64_t rank = formats::fixed_size(sizes, 0, "sizes");
    require(
        rank <= kSmallTensor && std::ssize(places) == x->rank() && std::ranges::is_sorted(places),
        "axes {} do not fit shape {}", to_string(places), to_string(x->shape()));
    Dims spread(rank, 1);
    for (int i = 0; i < x->rank(); ++i)
      spread[ops::resolve_axis(places[i], static_cast<int>(rank))] = ops::axis_sizes(x)[i];
    x = ops::reshape(builder, x, spread);
  }
  return builder.add(ops::Expand{}, {x, sizes});
}

constexpr Rule kRules[] = {
    {"Broadcast", broadcast_to_shape},
    {"Const", constant},
    {"Convert", convert},
    {"ConvertLike", convert_like},
    {"Identity", identity},
    {"Reshape", reshape},
    {"ShapeOf", shape_of},
    {"Squeeze", squeeze},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

std::span<const Rule> shape_rules() { return kRules; }

}  // namespace sanderling::openvino
