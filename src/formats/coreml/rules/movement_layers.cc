// The layers of a NeuralNetwork that make, reshape or rearrange blobs.
#include <algorithm>
#include "formats/coreml/layer.h"
#include "formats/coreml/rules.h"
#include "ops/movement.h"

namespace sanderling::coreml {
namespace {

Value* reshape_to(Operator& op, Value* x, const Integers& sizes) {
  return op.call("reshape", {{"x", x}, {"shape", sizes}});
}

/// The sizes of the blob that has this place among the inputs.
Value* sizes_of_input(Operator& op, std::size_t index) {
  Value* x = Layer(op).input(index);
  return ops::sizes(op.builder(), x, ops::axis_sizes(x));
}

Results copy_layer(Operator& op) { return Layer(op).input(); }

Results shape_layer(Operator& op) { return sizes_of_input(op, 0); }

Results constant_nd_layer(Operator& op) {
  const Layer layer(op);
  return layer.weights(layer.message(2), "data", layer.integers(1));
}

Results constant_layer(Operator& op) {
  const Layer layer(op);
  return ops::unsqueeze(op.builder(), constant_nd_layer(op).values[0],
                        layer.omits_batch_axis() ? Integers{0} : Integers{0, 1});
}

Results flatten_layer(Operator& op) {
  Builder& builder = op.builder();
  const Layer layer(op);
  return layer.on_images([&](Value* x) {
    if (layer.flag(1)) x = formats::transpose(builder, x, {0, 2, 3, 1});
    return ops::unsqueeze(builder, formats::as_matrix(builder, x, 1), {2, 3});
  });
}

/// Three sizes are for each image, and four for the sequence. The elements may be taken with their
/// channels last.
Results reshape_layer(Operator& op) {
  Builder& builder = op.builder();
  const Layer layer(op);
  const Integers target = layer.integers(1);
  require(target.size() == 3 || target.size() == 4, "its target is {}", to_string(target));
  const auto reshape = [&](Value* x) {
    Integers sizes = target;
    if (sizes.size() == 3) sizes.insert(sizes.begin(), 0);
    if (!layer.flag(2)) return reshape_to(op, x, sizes);
    Value* y = reshape_to(op, formats::transpose(builder, x, {0, 2, 3, 1}),
                          {sizes[0], sizes[2], sizes[3], sizes[1]});
    return formats::transpose(builder, y, {0, 3, 1, 2});
  };
  return target.size() == 3 ? layer.on_images(reshape) : layer.on_sequence(reshape);
}

Results permute_layer(Operator& op) {
  const Layer layer(op);
  const Integers axes = layer.integers(1);
  if (axes.empty()) return layer.input();
  const auto permute = [&](Value* x) { return formats::transpose(op.builder(), x, axes); };
  return axes[0] == 0 ? layer.on_images(permute) : layer.on_sequence(permute);
}

Results concat_layer(Operator& op) {
  const Layer layer(op);
  return op.call("concat", {{"values", layer.inputs()}, {"axis", layer.flag(100) ? 0 : -3}});
}

Results split_layer(Operator& op) {
  return op.call_for_all("split", {{"x", Layer(op).input()}, {"axis", -3}});
}

Results slice_layer(Operator& op) {
  Builder& builder = op.builder();
  const Layer layer(op);
  const auto one = [&](std::int64_t number) { return ops::integers(builder, {number}); };
  return builder.add(ops::Slice{}, {layer.input(), one(layer.integer(1)), one(layer.integer(2)),
                                    one(option_at(layer.integer(4), {-3, -2, -1}, "axis")),
                                    one(std::max<std::int64_t>(layer.integer(3), 1))});
}

Results concat_nd_layer(Operator& op) {
  const Layer layer(op);
  return op.call(
      "concat",
      {{"values", layer.inputs()}, {"axis", layer.integer(1)}, {"interleave", layer.flag(2)}});
}

Results stack_layer(Operator& op) {
  const Layer layer(op);
  return op.call("stack", {{"values", layer.inputs()}, {"axis", layer.integer(1)}});
}

Results split_nd_layer(Operator& op) {
  const Layer layer(op);
  const Integers sizes = layer.integers(3);
  return op.call_for_all(
      "split", {{"x", layer.input()},
                {"axis", layer.integer(1)},
                {"split_sizes", sizes.empty() ? nullptr : ops::integers(op.builder(), sizes)}});
}

Results transpose_layer(Operator& op) {
  const Layer layer(op);
  return formats::transpose(op.builder(), layer.input(), layer.integers(1));
}

Results reverse_layer(Operator& op) {
  const Layer layer(op);
  const Integers is_reversed = layer.integers(1);
  Integers axes = formats::count_up(0, std::ssize(is_reversed));
  std::erase_if(axes, [&](std::int64_t axis) { return is_reversed[axis] == 0; });
  return op.call("reverse", {{"x", layer.input()}, {"axes", axes}});
}

Results tile_layer(Operator& op) {
  const Layer layer(op);
  if (layer.inputs().size() > 1)
    return op.call("tile", {{"x", layer.input()}, {"reps", layer.integer_input(1)}});
  Integers repeats = layer.integers(1);
  while (std::ssize(repeats) < layer.input()->rank()) repeats.insert(repeats.begin(), 1);
  return formats::tile(op.builder(), layer.input(), repeats);
}

Results slice_static_layer(Operator& op) {
  const Layer layer(op);
  Integers dropped = layer.integers(6);
  if (dropped.empty()) dropped.resize(layer.input()->rank());
  Value* y = op.call("slice_by_index", {{"x", layer.input()},
                                        {"begin", layer.integers(1)},
                                        {"begin_mask", layer.integers(2)},
                                        {"end", layer.integers(3)},
                                        {"end_mask", layer.integers(4)},
                                        {"stride", layer.integers(5)},
                                        {"squeeze_mask", dropped}});
  return y->rank() == 0 ? formats::flatten(op.builder(), y) : y;
}

Results constant_pad_layer(Operator& op) {
  const Layer layer(op);
  support(!layer.flag(3), "padding to a given size");
  Value* amounts =
      layer.inputs().size() > 1 ? layer.input(1) : ops::integers(op.builder(), layer.integers(2));
  return op.call("pad", {{"x", layer.input()}, {"pad", amounts}, {"constant_val", layer.real(1)}});
}

Results expand_dims_layer(Operator& op) {
  const Layer layer(op);
  return ops::unsqueeze(op.builder(), layer.input(), layer.integers(1));
}

Results squeeze_layer(Operator& op) {
  const Layer layer(op);
  Value* axes = layer.flag(2) ? nullptr : ops::integers(op.builder(), layer.integers(1));
  Value* y = op.call("squeeze", {{"x", layer.input()}, {"axes", axes}});
  return y->rank() == 0 ? formats::flatten(op.builder(), y) : y;
}

Results flatten_to_2d_layer(Operator& op) {
  const Layer layer(op);
  return op.call("flatten2d", {{"x", layer.input()}, {"axis", layer.integer(1)}});
}

Results reshape_static_layer(Operator& op) {
  const Layer layer(op);
  return reshape_to(op, layer.input(), layer.integers(1));
}

Results reshape_like_layer(Operator& op) {
  return op.call("reshape", {{"x", Layer(op).input()}, {"shape", sizes_of_input(op, 1)}});
}

Results reshape_dynamic_layer(Operator& op) {
  return op.call("reshape", {{"x", Layer(op).input()}, {"shape", Layer(op).integer_input(1)}});
}

Value* fill_to(Operator& op, Value* sizes) {
  return op.call("fill", {{"shape", sizes}, {"value", Layer(op).real(1)}});
}

Results fill_like_layer(Operator& op) { return fill_to(op, sizes_of_input(op, 0)); }

Results fill_static_layer(Operator& op) {
  return fill_to(op, ops::integers(op.builder(), Layer(op).integers(2)));
}

Results fill_dynamic_layer(Operator& op) { return fill_to(op, Layer(op).integer_input(0)); }

Value* broadcast_to(Operator& op, Value* sizes) {
  return op.builder().add(ops::Expand{}, {Layer(op).input(), sizes});
}

Results broadcast_like_layer(Operator& op) { return broadcast_to(op, sizes_of_input(op, 1)); }

Results broadcast_static_layer(Operator& op) {
  return broadcast_to(op, ops::integers(op.builder(), Layer(op).integers(1)));
}

Results broadcast_dynamic_layer(Operator& op) {
  return broadcast_to(op, Layer(op).integer_input(1));
}

constexpr Rule kRules[] = {
    {"layer.broadcastToDynamic", broadcast_dynamic_layer},
    {"layer.broadcastToLike", broadcast_like_layer},
    {"layer.broadcastToStatic", broadcast_static_layer},
    {"layer.concat", concat_layer},
    {"layer.concatND", concat_nd_layer},
    {"layer.constantPad", constant_pad_layer},
    {"layer.copy", copy_layer},
    {"layer.expandDims", expand_dims_layer},
    {"layer.fillDynamic", fill_dynamic_layer},
    {"layer.fillLike", fill_like_layer},
    {"layer.fillStatic", fill_static_layer},
    {"layer.flatten", flatten_layer},
    {"layer.flattenTo2D", flatten_to_2d_layer},
    {"layer.getShape", shape_layer},
    {"layer.loadConstant", constant_layer},
    {"layer.loadConstantND", constant_nd_layer},
    {"layer.permute", permute_layer},
    {"layer.rankPreservingReshape", reshape_static_layer},
    {"layer.reshape", reshape_layer},
    {"layer.reshapeDynamic", reshape_dynamic_layer},
    {"layer.reshapeLike", reshape_like_layer},
    {"layer.reshapeStatic", reshape_static_layer},
    {"layer.reverse", reverse_layer},
    {"layer.slice", slice_layer},
    {"layer.sliceStatic", slice_static_layer},
    {"layer.split", split_layer},
    {"layer.splitND", split_nd_layer},
    {"layer.squeeze", squeeze_layer},
    {"layer.stack", stack_layer},
    {"layer.tile", tile_layer},
    {"layer.transpose", transpose_layer},
};

}  // namespace

std::span<const Rule> movement_layers_rules() { return kRules; }

}  // namespace sanderling::coreml
