#include "ops/movement.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/openvino/rules.h"
#include "formats/rearrange.h"
#include "graph/elements.h"

namespace sanderling::openvino {
namespace {

using formats::constant_integers;
using formats::count_up;

Results transpose(Operator& op) {
  Value* x = op.input(0);
  Integers order = constant_integers(op.input(1), "axes");
  if (order.empty()) {
    order = count_up(0, x->rank());
    std::ranges::reverse(order);
  }
  return formats::transpose(op.builder(), x, order);
}

Results concat(Operator& op) {
  return op.builder().add(ops::Concat{op.axis(op.input(0)->rank())}, op.inputs());
}

/// The shape and the repeats are aligned at their ends.
Results tile(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* repeats = op.list(1);
  const std::int64_t count = formats::fixed_size(repeats, 0, "repeats");
  require(count <= kMaxRank, "it has {} repeats", count);
  if (count > x->rank()) x = ops::unsqueeze(builder, x, count_up(0, count - x->rank()));
  if (count < x->rank()) {
    Value* ones = ops::integers(builder, Integers(x->rank() - count, 1));
    repeats = builder.add(ops::Concat{0}, {ones, repeats});
  }
  return formats::tile_by(builder, x, repeats);
}

Value* pads_from(Operator& op, int first) {
  return op.builder().add(ops::Concat{0}, {op.list(first), op.list(first + 1)});
}

Results pad(Operator& op) {
  using Mode = ops::Pad::Mode;
  const auto mode = op.data().choice<Mode>("pad_mode", {{"constant", Mode::kConstant},
                                                        {"edge", Mode::kEdge},
                                                        {"reflect", Mode::kReflect},
                                                        {"symmetric", Mode::kSymmetric}});
  Value* element = mode == Mode::kConstant ? op.optional_input(3) : nullptr;
  return op.builder().add(ops::Pad{mode}, {op.input(0), pads_from(op, 1), element});
}

Results roll(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* shifts = op.list(1);
  const Integers axes = constant_integers(op.input(2), "axes");
  const std::int64_t count = formats::fixed_size(shifts, 0, "shifts");
  require(axes.size() <= kSmallTensor && (count == 1 || count == std::ssize(axes)),
          "it has {} shifts for {} axes", count, axes.size());
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const int axis = ops::resolve_axis(axes[i], x->rank());
    Value* places = ops::binary(builder, BinaryFunction::kSubtract,
                                formats::range(builder, x, ops::axis_sizes(x)[axis]),
                                formats::part_at(builder, shifts, 0, i % count));
    x = builder.add(ops::Gather{axis, ops::Bounds::kWrap}, {x, places});
  }
  return x;
}

Results reverse(Operator& op) {
  if (op.data().choice<bool>("mode", {{"index", true}, {"mask", false}}))
    return formats::reverse(op.builder(), op.input(0), constant_integers(op.input(1), "axes"));
  const Tensor& mask = formats::constant_data(op.input(1), "a mask");
  require(mask.dtype() == DType::kBool && mask.shape() == Shape{op.input(0)->rank()},
          "the mask needs a boolean for each axis");
  Integers axes = count_up(0, op.input(0)->rank());
  std::erase_if(axes, [&](std::int64_t axis) { return Reader(mask).integer(axis) == 0; });
  return formats::reverse(op.builder(), op.input(0), axes);
}

Results reverse_sequence(Operator& op) {
  Value* x = op.input(0);
  return formats::reverse_sequences(
      op.builder(), x, op.indices(1),
      ops::resolve_axis(op.data().integer("batch_axis", 0), x->rank()),
      ops::resolve_axis(op.data().integer("seq_axis", 1), x->rank()));
}

Results shuffle_channels(Operator& op) {
  Value* x = op.input(0);
  const int axis = op.axis(x->rank(), 1);
  const std::int64_t groups = formats::checked_block_size(op.data().integer("group", 1));
  Dims parts = ops::axis_sizes(x);
  parts[axis] = floor_divide(parts[axis], groups);
  parts.insert(parts.begin() + axis, groups);
  Permutation order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[axis + 1]);
  return formats::regroup(op.builder(), x, parts, order, ops::axis_sizes(x));
}

/// Two views of one tensor, whose blocks lie along its spatial axes or in its channels.
struct BlockViews {
  Dims in_space;  ///< [batch, channels, rows, block, columns, block...]
  /// Transposes that into [batch, channels and blocks..., rows, columns...].
  Permutation to_depth = {0};
};

BlockViews view_blocks(const Operator& op, const Dims& coarse, std::int64_t block) {
  const bool blocks_first =
      op.data().choice<bool>("mode", {{"blocks_first", true}, {"depth_first", false}});
  BlockViews views{{coarse[0], coarse[1]}};
  const int count = static_cast<int>(coarse.size()) - 2;
  for (int i = 0; i < count; ++i) {
    views.in_space.insert(views.in_space.end(), {coarse[2 + i], block});
    views.to_depth.push_back(3 + 2 * i);
  }
  views.to_depth.insert(blocks_first ? views.to_depth.end() : views.to_depth.begin() + 1, 1);
  for (int i = 0; i < count; ++i) views.to_depth.push_back(2 + 2 * i);
  return views;
}

std::int64_t block_size_for(const Operator& op) {
  require(op.input(0)->rank() >= 3, "its input has no spatial axis");
  return formats::checked_block_size(op.data().integer("block_size", 1));
}

Results depth_to_space(Operator& op) {
  Value* x = op.input(0);
  const std::int64_t block = block_size_for(op);
  Dims coarse = ops::axis_sizes(x);
  Dims result = coarse;
  for (int axis = 2; axis < x->rank(); ++axis) {
    result[1] = coarse[1] = floor_divide(coarse[1], block);
    result[axis] = result[axis] * block;
  }
  const BlockViews views = view_blocks(op, coarse, block);
  return formats::regroup(op.builder(), x, ops::permute(views.in_space, views.to_depth),
                          ops::inverse(views.to_depth), result);
}

Results space_to_depth(Operator& op) {
  Value* x = op.input(0);
  const std::int64_t block = block_size_for(op);
  Dims coarse = ops::axis_sizes(x);
  Dims result = coarse;
  for (int axis = 2; axis < x->rank(); ++axis) {
    result[axis] = coarse[axis] = floor_divide(coarse[axis], block);
    result[1] = result[1] * block;
  }
  const BlockViews views = view_blocks(op, coarse, block);
  return formats::regroup(op.builder(), x, views.in_space, views.to_depth, result);
}

/// Like view_blocks(), where every axis but the first has blocks, and they move to the batch.
BlockViews view_batch_blocks(const Dims& coarse, const Integers& blocks) {
  BlockViews views{{coarse[0]}, {}};
  const int count = static_cast<int>(coarse.size()) - 1;
  for (int i = 0; i < count; ++i) {
    views.in_space.insert(views.in_space.end(), {coarse[1 + i], blocks[1 + i]});
    views.to_depth.push_back(2 + 2 * i);
  }
  views.to_depth.push_back(0);
  for (int i = 0; i < count; ++i) views.to_depth.push_back(1 + 2 * i);
  return views;
}

Integers block_shape_for(const Operator& op) {
  const Integers blocks = constant_integers(op.input(1), "block sizes");
  require(std::ssize(blocks) == op.input(0)->rank() && blocks.size() >= 2 && blocks[0] == 1,
          "blocks {} do not fit shape {}", to_string(blocks), to_string(op.input(0)->shape()));
  std::ranges::for_each(blocks, formats::checked_block_size);
  return blocks;
}

Results space_to_batch(Operator& op) {
  const Integers blocks = block_shape_for(op);
  Value* x = op.builder().add(ops::Pad{}, {op.input(0), pads_from(op, 2)});
  Dims coarse = ops::axis_sizes(x);
  Dims result = coarse;
  for (int axis = 1; axis < x->rank(); ++axis) {
    result[axis] = coarse[axis] = floor_divide(coarse[axis], blocks[axis]);
    result[0] = result[0] * blocks[axis];
  }
  const BlockViews views = view_batch_blocks(coarse, blocks);
  return formats::regroup(op.builder(), x, views.in_space, views.to_depth, result);
}

Results batch_to_space(Operator& op) {
  Builder& builder = op.builder();
  const Integers blocks = block_shape_for(op);
  Value* x = op.input(0);
  Dims coarse = ops::axis_sizes(x);
  Dims result = coarse;
  for (int axis = 1; axis < x->rank(); ++axis) {
    result[0] = coarse[0] = floor_divide(coarse[0], blocks[axis]);
    result[axis] = result[axis] * blocks[axis];
  }
  const BlockViews views = view_batch_blocks(coarse, blocks);
  Value* y = formats::regroup(builder, x, ops::permute(views.in_space, views.to_depth),
                              ops::inverse(views.to_depth), result);
  Value* crops = formats::with_number(builder, BinaryFunction::kMultiply, pads_from(op, 2), -1);
  return builder.add(ops::Pad{}, {y, crops});
}

constexpr Rule kRules[] = {
    {"BatchToSpace", batch_to_space},
    {"Concat", concat},
    {"DepthToSpace", depth_to_space},
    {"Pad", pad},
    {"Reverse", reverse},
    {"ReverseSequence", reverse_sequence},
    {"Roll", roll},
    {"ShuffleChannels", shuffle_channels},
    {"SpaceToBatch", space_to_batch},
    {"SpaceToDepth", space_to_depth},
    {"Tile", tile},
    {"Transpose", transpose},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace sanderling::openvino
