/// Cutting, repeating and spreading tensors, by amounts that a run may compute.
#pragma once

#include <string_view>
#include <vector>

#include "formats/decompose.h"

namespace sanderling::formats {

/// `list` as `count` elements of int64. Another length is an error, at the latest during the run.
Value* integer_list(Builder& builder, Value* list, std::int64_t count, std::string_view role);

/// Like split(), into `count` pieces.
std::vector<Value*> split_by(Builder& builder, Value* x, int axis, Value* lengths, int count);
/// Like tile().
Value* tile_by(Builder& builder, Value* x, Value* repeats);
/// Moves neighbours `dilations[axis]` apart, and fills the gaps with one element.
Value* dilate(Builder& builder, Value* x, const Integers& dilations, Value* element);

/// Moves a list of starts as little as it can, for a part of the given sizes to lie inside x.
Value* clamp_starts(Builder& builder, Value* x, Value* starts, Value* sizes);
/// x with the part from clamp_starts() on replaced.
Value* update_slice(Builder& builder, Value* x, Value* part, Value* starts);

}  // namespace sanderling::formats
