// Operators that move between the batch axis and the spatial axes after it.
#include "formats/indexing.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

/// One size for each spatial axis.
Integers block_shape(const Operator& op) {
  Integers block = formats::constant_integers(op.input(1), "block shape");
  require(std::ssize(block) < op.input(0)->rank(), "block {} does not fit shape {}",
          to_string(block), to_string(op.input(0)->shape()));
  for (const std::int64_t size : block) formats::checked_block_size(size);
  return block;
}

/// The pads or crops: a row of two for each spatial axis.
Value* margins(const Operator& op, std::int64_t count) {
  Value* rows = formats::cast(op.builder(), op.plain_input(2), DType::kInt64);
  return ops::reshape(op.builder(), rows, {count, 2});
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

Results space_to_batch(Operator& op) {
  Builder& builder = op.builder();
  const Integers block = block_shape(op);
  const int count = static_cast<int>(block.size());
  Value* x = op.moved_input(0);
  const int rank = x->rank();
  Integers places(2 * static_cast<std::size_t>(rank), 2 * std::ssize(block));
  for (std::int64_t i = 0; i < count; ++i) {
    places[1 + i] = 2 * i;
    places[rank + 1 + i] = 2 * i + 1;
  }
  x = builder.add(ops::Pad{}, {x, formats::pick(builder, margins(op, count),
                                                ops::integers(builder, {0}), places)});
  Dims result = ops::axis_sizes(x);
  Dims parts = {result[0]};
  for (int i = 0; i < count; ++i) {
    result[0] = result[0] * block[i];
    result[1 + i] = floor_divide(result[1 + i], block[i]);
    parts.insert(parts.end(), {result[1 + i], block[i]});
  }
  parts.insert(parts.end(), result.begin() + 1 + count, result.end());
  return formats::regroup(builder, x, parts, blocks_first(count, rank), result);
}

Results batch_to_space(Operator& op) {
  Builder& builder = op.builder();
  const Integers block = block_shape(op);
  const int count = static_cast<int>(block.size());
  Value* x = op.moved_input(0);
  Dims result = ops::axis_sizes(x);
  result[0] = floor_divide(result[0], element_count(block));
  Dims parts = to_dims(block);
  parts.insert(parts.end(), result.begin(), result.end());
  for (int i = 0; i < count; ++i) result[1 + i] = result[1 + i] * block[i];
  Value* whole =
      formats::regroup(builder, x, parts, ops::inverse(blocks_first(count, x->rank())), result);
  Value* crops = margins(op, count);
  Value* sizes = ops::sizes(builder, x, Dims(result.begin() + 1, result.begin() + 1 + count));
  Value* ends = ops::binary(builder, BinaryFunction::kSubtract, sizes,
                            formats::part_at(builder, crops, 1, 1));
  return builder.add(ops::Slice{}, {whole, formats::part_at(builder, crops, 1, 0), ends,
                                    ops::integers(builder, formats::count_up(1, count + 1)),
                                    ops::integers(builder, Integers(count, 1))});
}

constexpr Rule kRules[] = {
    {"BATCH_TO_SPACE_ND", batch_to_space},
    {"SPACE_TO_BATCH_ND", space_to_batch},
};

}  // namespace

std::span<const Rule> batch_space_rules() { return kRules; }

}  // namespace sanderling::tflite
