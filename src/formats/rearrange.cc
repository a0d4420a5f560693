#include "formats/rearrange.h"

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/refusals.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

/// The sizes of x, but with the one integer `size` at an axis.
Value* sizes_with(Builder& builder, Value* x, int axis, Value* size) {
  Integers places = count_up(0, x->rank());
  places[axis] = x->rank();
  return pick(builder, ops::sizes(builder, x, ops::axis_sizes(x)), size, places);
}

Value* merge_with_next_axis(Builder& builder, Value* x, int axis) {
  Dims sizes = ops::axis_sizes(x);
  sizes[axis] = sizes[axis] * sizes[axis + 1];
  sizes.erase(sizes.begin() + axis + 1);
  return ops::reshape(builder, x, sizes);
}

/// Turns a length of -1 into what the others leave of `total`. Other negative lengths, or several,
/// give lengths that do not add up.
Value* resolve_lengths(Builder& builder, Value* lengths, Value* total) {
  using enum ops::Binary::Function;
  Value* given = with_number(builder, kMaximum, lengths, 0);
  Value* taken = reduce(builder, ops::Reduce::Function::kSum, given, {0});
  Value* rest = with_number(builder, kMaximum, ops::binary(builder, kSubtract, total, taken), 0);
  Value* is_open = ops::binary(builder, kSubtract, given, lengths);
  return ops::binary(builder, kAdd, given, ops::binary(builder, kMultiply, is_open, rest));
}

}  // namespace

Value* integer_list(Builder& builder, Value* list, std::int64_t count, std::string_view role) {
  require(is_integer(list->dtype()) && !provably_differ(product(list->shape()), count),
          "the {} must be {} integers, not {}", role, count, to_string(list->type()));
  if (list->shape() != Dims{count}) list = ops::reshape(builder, list, {count});
  return cast(builder, list, DType::kInt64);
}

std::vector<Value*> split_by(Builder& builder, Value* x, int axis, Value* lengths, int count) {
  lengths = integer_list(builder, lengths, count, "lengths");
  if (lengths->constant()) return split(builder, x, axis, constant_integers(lengths, "lengths"));
  lengths = resolve_lengths(builder, lengths, ops::sizes(builder, x, {ops::axis_sizes(x)[axis]}));
  std::vector<Value*> bounds = {ops::integers(builder, {0})};
  for (int i = 0; i < count; ++i) {
    bounds.push_back(ops::binary(builder, ops::Binary::Function::kAdd, bounds.back(),
                                 part_at(builder, lengths, 0, i)));
  }
  // Slices clamp, so this reshape is what rejects lengths that do not add up.
  x = builder.add(ops::Reshape{}, {x, sizes_with(builder, x, axis, bounds.back())});
  std::vector<Value*> pieces(count);
  for (int i = 0; i < count; ++i) {
    pieces[i] = builder.add(
        ops::Slice{},
        {x, bounds[i], bounds[i + 1], ops::integers(builder, {axis}), ops::integers(builder, {1})});
  }
  return pieces;
}

Value* tile_by(Builder& builder, Value* x, Value* repeats) {
  repeats = integer_list(builder, repeats, x->rank(), "repeats");
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (repeats->fact.contents && (*repeats->fact.contents)[axis] == 1) continue;
    Integers places(x->rank() + 1, x->rank());
    places[axis] = axis;
    Value* copies = pick(builder, repeats, ops::integers(builder, {1}), places);
    x = merge_with_next_axis(
        builder, builder.add(ops::Expand{}, {ops::unsqueeze(builder, x, {axis}), copies}), axis);
  }
  return x;
}

Value* dilate(Builder& builder, Value* x, const Integers& dilations, Value* element) {
  const int rank = x->rank();
  require(std::ssize(dilations) == rank, "{} dilations do not fit shape {}", dilations.size(),
          to_string(x->shape()));
  for (int axis = 0; axis < rank; ++axis) {
    require(dilations[axis] >= 1 && dilations[axis] <= kMaxWindow, "a dilation is {}",
            dilations[axis]);
    const std::int64_t gap = dilations[axis] - 1;
    if (gap == 0) continue;
    Integers pads(2 * rank + 2);
    pads[rank + 1 + axis + 1] = gap;
    Value* spread = builder.add(ops::Pad{}, {ops::unsqueeze(builder, x, {axis + 1}),
                                             ops::integers(builder, pads), element});
    x = ops::slice(builder, merge_with_next_axis(builder, spread, axis), axis, 0, -gap);
  }
  return x;
}

Value* clamp_starts(Builder& builder, Value* x, Value* starts, Value* sizes) {
  using enum ops::Binary::Function;
  Value* latest =
      ops::binary(builder, kSubtract, ops::sizes(builder, x, ops::axis_sizes(x)), sizes);
  starts = integer_list(builder, starts, x->rank(), "starts");
  return ops::binary(builder, kMinimum, with_number(builder, kMaximum, starts, 0), latest);
}

Value* update_slice(Builder& builder, Value* x, Value* part, Value* starts) {
  require_rank(part, x->rank(), "update");
  starts = clamp_starts(builder, x, starts, ops::sizes(builder, part, ops::axis_sizes(part)));
  // The last axes that the part fills are copied as blocks.
  int count = x->rank();
  while (count > 0 && part->shape()[count - 1] == x->shape()[count - 1]) --count;
  std::vector<Value*> indices = index_grid(builder, part, count);
  for (int axis = 0; axis < count; ++axis) {
    if (part->shape()[axis] == x->shape()[axis]) continue;
    indices[axis] = ops::binary(builder, ops::Binary::Function::kAdd, indices[axis],
                                part_at(builder, starts, 0, axis));
  }
  return put(builder, x, indices, part, {.bounds = ops::Bounds::kStrict});
}

}  // namespace sanderling::formats
