/// Counting, gathering and scattering, written in the graph's own operators. An axis is never
/// negative, unless it is in a list.
#pragma once

#include <utility>
#include <vector>

#include "formats/decompose.h"
#include "ops/indexed.h"

namespace sanderling::formats {

/// 0, 1, ... length - 1 as int64. `length` is an expression in ops::axis_sizes(x).
Value* range(Builder& builder, Value* x, const Dim& length);
/// The same for a length that is one integer.
Value* range(Builder& builder, Value* length);
/// start, start + step, ... short of the limit. Each is one number, and they have one type.
Value* range(Builder& builder, Value* start, Value* limit, Value* step);
/// Gives x `count` more axes of size 1 after its own, so that it broadcasts along outer ones.
Value* with_trailing_axes(Builder& builder, Value* x, int count);
/// Each element's place along an axis, as int64 in a shape that broadcasts against x.
Value* coordinates(Builder& builder, Value* x, int axis);
/// The same for each of the first `count` axes, as if x had no others. As indices, they name all of
/// x.
std::vector<Value*> index_grid(Builder& builder, Value* x, int count);
/// The part of x at one index of an axis, without that axis.
Value* part_at(Builder& builder, Value* x, int axis, std::int64_t index);
/// Zero, false or the empty string, of rank 0. If quantised, it is the real zero.
Value* zero_element(Builder& builder, const Encoding& encoding);

/// ops::Take and ops::Put.
Value* take(Builder& builder, Value* x, std::vector<Value*> indices,
            ops::Bounds bounds = ops::Bounds::kCountBack);
Value* put(Builder& builder, Value* x, std::vector<Value*> indices, Value* updates,
           ops::Put how = {});

/// y[i, j, k] = x[i, indices[i, j, k], k], for axis 1. Only `indices` decides the result's shape.
Value* gather_elements(Builder& builder, Value* x, Value* indices, int axis,
                       ops::Bounds bounds = ops::Bounds::kCountBack);
/// The last axis of `indices` holds coordinates in x, after the batch axes that the two share.
Value* gather_nd(Builder& builder, Value* x, Value* indices, int batch_axes = 0,
                 ops::Bounds bounds = ops::Bounds::kCountBack);
/// Write where gather_elements() and gather_nd() read.
Value* scatter_elements(Builder& builder, Value* x, Value* indices, Value* updates, int axis,
                        ops::Put how = {});
Value* scatter_nd(Builder& builder, Value* x, Value* indices, Value* updates, ops::Put how = {});

Value* reverse(Builder& builder, Value* x, const Integers& axes);
/// Reverses the first lengths[b] steps along `time_axis`, for each b along `batch_axis`.
Value* reverse_sequences(Builder& builder, Value* x, Value* lengths, int batch_axis, int time_axis);
/// Each element's column less its row in the last two axes of x, as an int64 matrix.
Value* diagonal_offsets(Builder& builder, Value* x);
/// Adds an axis of size `depth` that holds `on` at each index, and `off` elsewhere.
Value* one_hot(Builder& builder, Value* indices, Value* depth, int axis, Value* on, Value* off);
/// The values that ops::TopK finds, and their places.
std::pair<Value*, Value*> top_k(Builder& builder, Value* x, Value* k, int axis,
                                bool greatest = true);

}  // namespace sanderling::formats
