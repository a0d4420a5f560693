#include "ops/movement.h"

#include <algorithm>

#include "formats/blocks.h"
#include "formats/onnx/rules.h"
#include "formats/rearrange.h"

namespace sanderling::onnx {
namespace {

using formats::constant_integers;
using formats::count_up;

Results transpose(Operator& op) {
  Value* x = op.moved_input(0);
  Integers reversed = count_up(0, x->rank());
  std::ranges::reverse(reversed);
  return formats::transpose(op.builder(), x, op.integers("perm", reversed));
}

Results concat(Operator& op) {
  std::vector<Value*> parts = {op.moved_input(0)};
  for (int i = 1; i < op.input_count(); ++i) parts.push_back(op.moved_input(i));
  const auto is_like_first = [&](const Value* x) { return x->encoding() == parts[0]->encoding(); };
  if (!std::ranges::all_of(parts, is_like_first)) parts = op.inputs();
  return op.builder().add(ops::Concat{op.axis(parts[0]->rank())}, parts);
}

Results split(Operator& op) {
  Value* x = op.moved_input(0);
  const int axis = op.axis(x->rank(), 0);
  const int count = op.output_count();
  require(op.integer("num_outputs", count) == count, "num_outputs is not its number of outputs");
  Value* list = op.list("split", 1, 13);
  if (list == nullptr || product(list->shape()) == 0) {
    return formats::split_evenly(op.builder(), x, axis, count);
  }
  return formats::split_by(op.builder(), x, axis, list, count);
}

Results slice(Operator& op) {
  Builder& builder = op.builder();
  Value* starts = op.list("starts", 1, 10);
  Value* ends = op.list("ends", 2, 10);
  Value* axes = op.list("axes", 3, 10);
  Value* steps = op.optional_input(4);
  require(starts != nullptr && ends != nullptr, "the starts or ends are missing");
  Value* x = op.moved_input(0);
  const std::int64_t count = formats::fixed_size(starts, 0, "starts");
  require(count <= x->rank(), "it has {} starts for shape {}", count, to_string(x->shape()));
  if (axes == nullptr) axes = ops::integers(builder, count_up(0, count));
  if (steps == nullptr) steps = ops::integers(builder, Integers(count, 1));
  return builder.add(ops::Slice{}, {x, starts, ends, axes, steps});
}

Results gather(Operator& op) {
  Value* x = op.moved_input(0);
  return op.builder().add(ops::Gather{op.axis(x->rank(), 0)}, {x, op.input(1)});
}

Results expand(Operator& op) {
  return op.builder().add(ops::Expand{}, {op.moved_input(0), op.input(1)});
}

Results tile(Operator& op) {
  return formats::tile_by(op.builder(), op.moved_input(0), op.input(1));
}

/// Turns the pads of some axes into those of all.
Value* pads_of_all_axes(Builder& builder, Value* pads, const Integers& axes, int rank) {
  const std::int64_t count = std::ssize(axes);
  require(formats::fixed_size(pads, 0, "pads") == 2 * count,
          "there must be two pads for each axis");
  Integers indices(2 * static_cast<std::size_t>(rank), 2 * count);
  for (std::int64_t i = 0; i < count; ++i) {
    const int axis = ops::resolve_axis(axes[i], rank);
    indices[axis] = i;
    indices[rank + axis] = count + i;
  }
  return formats::pick(builder, pads, ops::integers(builder, {0}), indices);
}

Results pad(Operator& op) {
  using Mode = ops::Pad::Mode;
  Builder& builder = op.builder();
  const auto mode = op.choice<Mode>("mode", {{"constant", Mode::kConstant},
                                             {"reflect", Mode::kReflect},
                                             {"edge", Mode::kEdge},
                                             {"wrap", Mode::kWrap}});
  Value* pads = op.list("pads", 1, 11);
  require(pads != nullptr, "the pads are missing");
  Value* element = op.optional_input(2);
  if (element != nullptr && product(element->shape()) == 0) element = nullptr;
  // Without an element it pads with the integer 0, which is not a quantised tensor's real zero.
  Value* x = element != nullptr ? op.moved_input(0) : op.input(0);
  if (element != nullptr) element = ops::reinterpret(builder, element, x->encoding().quantization);
  if (op.opset() < 11 && op.real("value", 0) != 0) {
    element = ops::scalar(builder, op.real("value"), x->encoding());
  }
  if (op.has_input(3)) {
    pads = pads_of_all_axes(builder, pads, constant_integers(op.input(3), "axes"), x->rank());
  }
  return builder.add(ops::Pad{mode}, {x, pads, element});
}

Results center_crop_pad(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const Integers axes = op.integers("axes", count_up(0, x->rank()));
  Dims sizes;
  for (const std::int64_t axis : axes) {
    sizes.push_back(ops::axis_sizes(x)[ops::resolve_axis(axis, x->rank())]);
  }
  Value* wanted = formats::integer_list(builder, op.input(1), std::ssize(axes), "sizes");
  Value* growth =
      ops::binary(builder, BinaryFunction::kSubtract, wanted, ops::sizes(builder, x, sizes));
  Value* before = formats::with_number(builder, BinaryFunction::kDivide, growth, 2);
  Value* after = ops::binary(builder, BinaryFunction::kSubtract, growth, before);
  Value* pads = builder.add(ops::Concat{0}, {before, after});
  return builder.add(ops::Pad{}, {x, pads_of_all_axes(builder, pads, axes, x->rank())});
}

formats::BlockOrder read_block_order(Operator& op) {
  return op.choice<formats::BlockOrder>("mode", {{"DCR", formats::BlockOrder::kBlocksFirst},
                                                 {"CRD", formats::BlockOrder::kDepthFirst}});
}

Results depth_to_space(Operator& op) {
  return formats::depth_to_space(op.builder(), op.moved_input(0), op.integer("blocksize"),
                                 read_block_order(op));
}

Results space_to_depth(Operator& op) {
  return formats::space_to_depth(op.builder(), op.moved_input(0), op.integer("blocksize"),
                                 read_block_order(op));
}

constexpr Rule kRules[] = {
    {"CenterCropPad", center_crop_pad},
    {"Concat", concat},
    {"DepthToSpace", depth_to_space},
    {"Expand", expand},
    {"Gather", gather},
    {"Pad", pad},
    {"Slice", slice},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"Tile", tile},
    {"Transpose", transpose},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace sanderling::onnx
