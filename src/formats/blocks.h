/// Moving blocks of an image between its space and its depth or its batch.
#pragma once

#include "formats/decompose.h"

namespace sanderling::formats {

/// Whether the channels are [row in block, column in block, depth], or have the depth first.
enum class BlockOrder { kBlocksFirst, kDepthFirst };

/// x is [batch, channels, height, width], and the blocks are squares.
Value* depth_to_space(Builder& builder, Value* x, std::int64_t block, BlockOrder order);
Value* space_to_depth(Builder& builder, Value* x, std::int64_t block, BlockOrder order);

/// The spatial axes follow the batch, and `block` has a size for each. `margins` has two amounts
/// for each: to pad first, or to crop afterwards.
Value* space_to_batch(Builder& builder, Value* x, const Integers& block, Value* margins);
Value* batch_to_space(Builder& builder, Value* x, const Integers& block, Value* margins);

}  // namespace sanderling::formats
