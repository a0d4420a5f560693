#include "formats/blocks.h"

#include "formats/indexing.h"
#include "formats/refusals.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::formats {
namespace {

void check_block(const Value* x, const Integers& block) {
  require(std::ssize(block) < x->rank(), "block {} does not fit shape {}", to_string(block),
          to_string(x->shape()));
  for (const std::int64_t size : block) checked_block_size(size);
}

Value* in_pairs(Builder& builder, Value* margins, std::int64_t count) {
  return ops::reshape(builder, cast(builder, margins, DType::kInt64), {count, 2});
}

/// Turns the axes [batch, rows, row in block, columns, column in block, ...] into
/// [row in block, column in block, batch, rows, columns, ...].
Permutation blocks_first(int count, int rank) {
  Permutation order;
  order.reserve(rank + count);
  for (int i = 1; i <= count; ++i) order.push_back(2 * i);
  order.push_back(0);
  for (int i = 1; i <= count; ++i) order.push_back(2 * i - 1);
  for (int axis = 2 * count + 1; axis < rank + count; ++axis) order.push_back(axis);
  return order;
}

}  // namespace

Value* depth_to_space(Builder& builder, Value* x, std::int64_t block, BlockOrder order) {
  require_rank(x, 4, "input");
  checked_block_size(block);
  const Dims size = ops::axis_sizes(x);
  const Dim depth = floor_divide(size[1], block * block);
  const Dims result = {size[0], depth, size[2] * block, size[3] * block};
  if (order == BlockOrder::kBlocksFirst) {
    return regroup(builder, x, {size[0], block, block, depth, size[2], size[3]}, {0, 3, 4, 1, 5, 2},
                   result);
  }
  return regroup(builder, x, {size[0], depth, block, block, size[2], size[3]}, {0, 1, 4, 2, 5, 3},
                 result);
}

Value* space_to_depth(Builder& builder, Value* x, std::int64_t block, BlockOrder order) {
  require_rank(x, 4, "input");
  checked_block_size(block);
  const Dims size = ops::axis_sizes(x);
  const Dim height = floor_divide(size[2], block);
  const Dim width = floor_divide(size[3], block);
  const Permutation axes = order == BlockOrder::kBlocksFirst ? Permutation{0, 3, 5, 1, 2, 4}
                                                             : Permutation{0, 1, 3, 5, 2, 4};
  return regroup(builder, x, {size[0], size[1], height, block, width, block}, axes,
                 {size[0], size[1] * block * block, height, width});
}

Value* space_to_batch(Builder& builder, Value* x, const Integers& block, Value* margins) {
  check_block(x, block);
  const int count = static_cast<int>(block.size());
  const int rank = x->rank();
  Integers places(2 * static_cast<std::size_t>(rank), 2 * std::ssize(block));
  for (std::int64_t i = 0; i < count; ++i) {
    places[1 + i] = 2 * i;
    places[rank + 1 + i] = 2 * i + 1;
  }
  x = builder.add(ops::Pad{}, {x, pick(builder, in_pairs(builder, margins, count),
                                       ops::integers(builder, {0}), places)});
  Dims result = ops::axis_sizes(x);
  Dims parts = {result[0]};
  for (int i = 0; i < count; ++i) {
    result[0] = result[0] * block[i];
    result[1 + i] = floor_divide(result[1 + i], block[i]);
    parts.insert(parts.end(), {result[1 + i], block[i]});
  }
  parts.insert(parts.end(), result.begin() + 1 + count, result.end());
  return regroup(builder, x, parts, blocks_first(count, rank), result);
}

Value* batch_to_space(Builder& builder, Value* x, const Integers& block, Value* margins) {
  check_block(x, block);
  const int count = static_cast<int>(block.size());
  Dims result = ops::axis_sizes(x);
  result[0] = floor_divide(result[0], element_count(block));
  Dims parts = to_dims(block);
  parts.insert(parts.end(), result.begin(), result.end());
  for (int i = 0; i < count; ++i) result[1 + i] = result[1 + i] * block[i];
  Value* whole = regroup(builder, x, parts, ops::inverse(blocks_first(count, x->rank())), result);
  Value* crops = in_pairs(builder, margins, count);
  Value* sizes = ops::sizes(builder, x, Dims(result.begin() + 1, result.begin() + 1 + count));
  Value* ends =
      ops::binary(builder, ops::Binary::Function::kSubtract, sizes, part_at(builder, crops, 1, 1));
  return builder.add(ops::Slice{}, {whole, part_at(builder, crops, 1, 0), ends,
                                    ops::integers(builder, count_up(1, count + 1)),
                                    ops::integers(builder, Integers(count, 1))});
}

}  // namespace sanderling::formats
