#include "ops/movement.h"
#include "formats/blocks.h"
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "formats/rearrange.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace sanderling::coreml {
namespace {

Results transpose(Operator& op) {
  return formats::transpose(op.builder(), op.input(), op.integers("perm"));
}

Value* stack_along(Builder& builder, Values parts, int axis) {
  for (Value*& part : parts) part = ops::unsqueeze(builder, part, {axis});
  return builder.add(ops::Concat{axis}, std::move(parts));
}

Results stack(Operator& op) {
  const Values parts = op.inputs("values");
  return stack_along(op.builder(), parts, op.axis(parts[0]->rank() + 1));
}

Results concat(Operator& op) {
  Builder& builder = op.builder();
  Values parts = op.inputs("values");
  for (Value*& part : parts) {
    if (part->rank() == 0) part = formats::flatten(builder, part);
  }
  const int axis = op.axis(parts[0]->rank());
  if (!op.flag("interleave")) return builder.add(ops::Concat{axis}, parts);
  Dims sizes = ops::axis_sizes(parts[0]);
  sizes[axis] = sizes[axis] * std::ssize(parts);
  return builder.add(ops::Reshape{},
                     {stack_along(builder, parts, axis + 1), ops::sizes(builder, parts[0], sizes)});
}

Results split(Operator& op) {
  Value* x = op.input();
  const int axis = op.axis(x->rank());
  const int count = static_cast<int>(op.operation().outputs.size());
  require(op.integer("num_splits", count) == count, "num_splits is not its number of outputs");
  if (!op.has("split_sizes")) return formats::split_evenly(op.builder(), x, axis, count);
  return formats::split_by(op.builder(), x, axis, op.input("split_sizes"), count);
}

Results tile(Operator& op) { return formats::tile_by(op.builder(), op.input(), op.input("reps")); }

/// The amounts are pairs, for the last axes.
Results pad(Operator& op) {
  using Mode = ops::Pad::Mode;
  Builder& builder = op.builder();
  Value* x = op.input();
  const auto mode = op.choice<Mode>(
      "mode",
      {{"constant", Mode::kConstant}, {"reflect", Mode::kReflect}, {"replicate", Mode::kEdge}});
  Value* amounts =
      formats::flatten(builder, formats::cast(builder, op.input("pad"), DType::kInt64));
  const std::int64_t count = formats::fixed_size(amounts, 0, "pads");
  const std::int64_t rank = x->rank();
  require(count % 2 == 0 && count <= 2 * rank, "{} pads do not fit shape {}", count,
          to_string(x->shape()));
  Integers places(2 * rank, count);
  for (std::int64_t i = 0; i < count; ++i) places[i % 2 * rank + rank - count / 2 + i / 2] = i;
  const float element = op.real("constant_val", 0);
  return builder.add(ops::Pad{mode},
                     {x, formats::pick(builder, amounts, ops::integers(builder, {0}), places),
                      element != 0 ? ops::scalar(builder, element, x->encoding()) : nullptr});
}

Results reverse(Operator& op) {
  Value* x = op.input();
  return formats::reverse(op.builder(), x, op.integers("axes", formats::count_up(0, x->rank())));
}

Results reverse_sequence(Operator& op) {
  Value* x = op.input();
  return formats::reverse_sequences(op.builder(), x, op.input("lengths"),
                                    ops::resolve_axis(op.integer("batch_axis", 0), x->rank()),
                                    ops::resolve_axis(op.integer("seq_axis", 0), x->rank()));
}

Results sliding_windows(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  const int axis = op.axis(x->rank());
  const std::int64_t size = formats::checked_block_size(op.integer("size"));
  const std::int64_t stride = formats::checked_block_size(op.integer("stride", 1));
  Value* starts =
      formats::range(builder, x, floor_divide(ops::axis_sizes(x)[axis] - size, stride) + 1);
  starts =
      formats::with_number(builder, BinaryFunction::kMultiply, starts, static_cast<double>(stride));
  Value* places = ops::binary(builder, BinaryFunction::kAdd, ops::unsqueeze(builder, starts, {1}),
                              formats::range(builder, x, size));
  return builder.add(ops::Gather{axis}, {x, places});
}

using formats::BlockOrder;

Results depth_to_space(Operator& op) {
  return formats::depth_to_space(op.builder(), op.input(), op.integer("block_size"),
                                 BlockOrder::kBlocksFirst);
}

Results space_to_depth(Operator& op) {
  return formats::space_to_depth(op.builder(), op.input(), op.integer("block_size"),
                                 BlockOrder::kBlocksFirst);
}

Results pixel_shuffle(Operator& op) {
  return formats::depth_to_space(op.builder(), op.input(), op.integer("upscale_factor"),
                                 BlockOrder::kDepthFirst);
}

Results pixel_unshuffle(Operator& op) {
  return formats::space_to_depth(op.builder(), op.input(), op.integer("downscale_factor"),
                                 BlockOrder::kDepthFirst);
}

using MoveBlocks = Value* (*)(Builder& builder, Value* x, const Integers& block, Value* margins);

Value* move_blocks(Operator& op, MoveBlocks move, std::string_view margins) {
  Builder& builder = op.builder();
  formats::require_rank(op.input(), 4, "input");
  Value* image = ops::change_layout(builder, op.input(), ops::kToChannelsLast);
  Value* y = move(builder, image, op.integers("block_shape"), op.input(margins));
  return ops::change_layout(builder, y, ops::kToChannelsFirst);
}

Results space_to_batch(Operator& op) {
  return move_blocks(op, formats::space_to_batch, "paddings");
}

Results batch_to_space(Operator& op) { return move_blocks(op, formats::batch_to_space, "crops"); }

constexpr Rule kRules[] = {
    {"batch_to_space", batch_to_space},
    {"concat", concat},
    {"depth_to_space", depth_to_space},
    {"pad", pad},
    {"pixel_shuffle", pixel_shuffle},
    {"pixel_unshuffle", pixel_unshuffle},
    {"reverse", reverse},
    {"reverse_sequence", reverse_sequence},
    {"sliding_windows", sliding_windows},
    {"space_to_batch", space_to_batch},
    {"space_to_depth", space_to_depth},
    {"split", split},
    {"stack", stack},
    {"tile", tile},
    {"transpose", transpose},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace sanderling::coreml
