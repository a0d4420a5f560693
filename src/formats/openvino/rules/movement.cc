#include "ops/movement.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "formats/blocks.h"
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

Results pad(Operator& op) {
  using Mode = ops::Pad::Mode;
  const auto mode = op.data().choice<Mode>("pad_mode", {{"constant", Mode::kConstant},
                                                        {"edge", Mode::kEdge},
                                                        {"reflect", Mode::kReflect},
                                                        {"symmetric", Mode::kSymmetric}});
  Value* element = mode == Mode::kConstant ? op.optional_input(3) : nullptr;
  Value* pads = op.builder().add(ops::Concat{0}, {op.list(1), op.list(2)});
  return op.builder().add(ops::Pad{mode}, {op.input(0), pads, element});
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

/// The block sizes and the margins have entries for the batch axis too, which change nothing.
template <bool ToBatch>
Results move_blocks(Operator& op) {
  Value* x = op.input(0);
  Integers blocks = constant_integers(op.input(1), "block sizes");
  require(std::ssize(blocks) == x->rank() && blocks.size() >= 2 && blocks[0] == 1,
          "blocks {} do not fit shape {}", to_string(blocks), to_string(x->shape()));
  blocks.erase(blocks.begin());
  Integers places;
  for (int axis = 1; axis < x->rank(); ++axis)
    places.insert(places.end(), {axis, x->rank() + axis});
  Value* before = formats::integer_list(op.builder(), op.list(2), x->rank(), "margins");
  Value* margins = formats::pick(op.builder(), before, op.list(3), places);
  return (ToBatch ? formats::space_to_batch : formats::batch_to_space)(op.builder(), x, blocks,
                                                                       margins);
}

constexpr Rule kRules[] = {
    {"BatchToSpace", move_blocks<false>},
    {"Concat", concat},
    {"DepthToSpace", depth_to_space},
    {"Pad", pad},
    {"Reverse", reverse},
    {"ReverseSequence", reverse_sequence},
    {"Roll", roll},
    {"ShuffleChannels", shuffle_channels},
    {"SpaceToBatch", move_blocks<true>},
    {"SpaceToDepth", space_to_depth},
    {"Tile", tile},
    {"Transpose", transpose},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace sanderling::openvino
