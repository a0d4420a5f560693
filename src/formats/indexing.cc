#include "formats/indexing.h"

#include "base/limits.h"
#include "formats/logic.h"
#include "formats/refusals.h"
#include "ops/movement.h"
#include "ops/range.h"
#include "ops/search.h"

namespace sanderling::formats {
namespace {

Value* index_constant(Builder& builder, std::int64_t value) {
  return builder.constant(make_tensor(Integers{value}, {}));
}

/// A tensor of indices for every axis of x: `indices` for one, and their own places for the others.
std::vector<Value*> element_indices(Builder& builder, const Value* x, Value* indices, int axis) {
  require_rank(indices, x->rank(), "indices");
  std::vector<Value*> list(x->rank());
  for (int i = 0; i < x->rank(); ++i) {
    list[i] = i == axis ? indices : coordinates(builder, indices, i);
  }
  return list;
}

/// A tensor of indices for each batch axis, and for each coordinate in the last axis of `indices`.
std::vector<Value*> tuple_indices(Builder& builder, const Value* x, Value* indices,
                                  int batch_axes) {
  const int last = indices->rank() - 1;
  require(batch_axes >= 0 && batch_axes <= last, "indices of shape {} do not have {} batch axes",
          to_string(indices->shape()), batch_axes);
  const std::int64_t count = fixed_size(indices, last, "indices");
  support(count > 0, "indices that hold no coordinate");
  require(batch_axes + count <= x->rank() &&
              may_be_equal(std::span(x->shape()).first(batch_axes),
                           std::span(indices->shape()).first(batch_axes)),
          "indices of shape {} do not fit shape {}", to_string(indices->shape()),
          to_string(x->shape()));
  std::vector<Value*> list(batch_axes + count);
  for (int i = 0; i < count; ++i) list[batch_axes + i] = part_at(builder, indices, last, i);
  for (int axis = 0; axis < batch_axes; ++axis)
    list[axis] = coordinates(builder, list.back(), axis);
  return list;
}

}  // namespace

Value* range(Builder& builder, Value* x, const Dim& length) {
  return range(builder, ops::sizes(builder, x, {length}));
}

Value* range(Builder& builder, Value* length) {
  return range(builder, index_constant(builder, 0), cast(builder, length, DType::kInt64),
               index_constant(builder, 1));
}

Value* range(Builder& builder, Value* start, Value* limit, Value* step) {
  return builder.add(ops::CountUp{}, {start, limit, step});
}

Value* with_trailing_axes(Builder& builder, Value* x, int count) {
  return count == 0 ? x : ops::unsqueeze(builder, x, count_up(-count, 0));
}

Value* coordinates(Builder& builder, Value* x, int axis) {
  return with_trailing_axes(builder, range(builder, x, ops::axis_sizes(x)[axis]),
                            x->rank() - 1 - axis);
}

std::vector<Value*> index_grid(Builder& builder, Value* x, int count) {
  const Dims sizes = ops::axis_sizes(x);
  std::vector<Value*> grid(count);
  for (int axis = 0; axis < count; ++axis) {
    grid[axis] = with_trailing_axes(builder, range(builder, x, sizes[axis]), count - 1 - axis);
  }
  return grid;
}

Value* part_at(Builder& builder, Value* x, int axis, std::int64_t index) {
  return builder.add(ops::Gather{axis}, {x, index_constant(builder, index)});
}

Value* zero_element(Builder& builder, const Encoding& encoding) {
  if (encoding.quantization) return ops::scalar(builder, 0, encoding);
  return builder.constant(Tensor(encoding.dtype, {}));
}

Value* take(Builder& builder, Value* x, std::vector<Value*> indices, ops::Bounds bounds) {
  indices.insert(indices.begin(), x);
  return builder.add(ops::Take{bounds}, std::move(indices));
}

Value* put(Builder& builder, Value* x, std::vector<Value*> indices, Value* updates, ops::Put how) {
  indices.insert(indices.begin(), {x, updates});
  return builder.add(how, std::move(indices));
}

Value* gather_elements(Builder& builder, Value* x, Value* indices, int axis, ops::Bounds bounds) {
  return take(builder, x, element_indices(builder, x, indices, axis), bounds);
}

Value* gather_nd(Builder& builder, Value* x, Value* indices, int batch_axes, ops::Bounds bounds) {
  return take(builder, x, tuple_indices(builder, x, indices, batch_axes), bounds);
}

Value* scatter_elements(Builder& builder, Value* x, Value* indices, Value* updates, int axis,
                        ops::Put how) {
  return put(builder, x, element_indices(builder, x, indices, axis), updates, how);
}

Value* scatter_nd(Builder& builder, Value* x, Value* indices, Value* updates, ops::Put how) {
  return put(builder, x, tuple_indices(builder, x, indices, 0), updates, how);
}

Value* reverse(Builder& builder, Value* x, const Integers& axes) {
  Value* backward = ops::integers(builder, Integers(axes.size(), -1));
  Value* ends = ops::integers(builder, Integers(axes.size(), -2 * kMaxElements));
  return builder.add(ops::Slice{}, {x, backward, ends, ops::integers(builder, axes), backward});
}

Value* reverse_sequences(Builder& builder, Value* x, Value* lengths, int batch_axis,
                         int time_axis) {
  using enum ops::Binary::Function;
  require(batch_axis != time_axis, "the batch axis is also the time axis");
  require(
      is_integer(lengths->dtype()) && may_be_equal(lengths->shape(), Dims{x->shape()[batch_axis]}),
      "lengths {} do not fit shape {}", to_string(lengths->type()), to_string(x->shape()));
  const int last = std::max(batch_axis, time_axis);
  std::vector<Value*> indices = index_grid(builder, x, last + 1);
  // The step that mirrors each one. It is negative beyond the end, where a step stays in its place.
  Value* ends =
      with_trailing_axes(builder, cast(builder, lengths, DType::kInt64), last - batch_axis);
  Value* mirrored =
      ops::binary(builder, kSubtract, with_number(builder, kSubtract, ends, 1), indices[time_axis]);
  Value* is_beyond = compare_with_number(builder, Relation::kLess, mirrored, 0);
  indices[time_axis] = select(builder, is_beyond, indices[time_axis], mirrored);
  return take(builder, x, std::move(indices), ops::Bounds::kStrict);
}

Value* diagonal_offsets(Builder& builder, Value* x) {
  require(x->rank() >= 2, "shape {} is not that of a matrix", to_string(x->shape()));
  return ops::binary(builder, ops::Binary::Function::kSubtract,
                     coordinates(builder, x, x->rank() - 1),
                     coordinates(builder, x, x->rank() - 2));
}

Value* one_hot(Builder& builder, Value* indices, Value* depth, int axis, Value* on, Value* off) {
  Value* classes = with_trailing_axes(builder, range(builder, depth), indices->rank() - axis);
  Value* chosen = ops::unsqueeze(builder, cast(builder, indices, DType::kInt64), {axis});
  return select(builder, compare(builder, Relation::kEqual, chosen, classes),
                ops::reshape(builder, on, {}), ops::reshape(builder, off, {}));
}

std::pair<Value*, Value*> top_k(Builder& builder, Value* x, Value* k, int axis, bool greatest) {
  Value* places = builder.add(ops::TopK{axis, greatest}, {x, k});
  return {gather_elements(builder, x, places, axis), places};
}

}  // namespace sanderling::formats
