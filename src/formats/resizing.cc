#include "formats/resizing.h"

#include <algorithm>

#include "formats/indexing.h"
#include "formats/refusals.h"
#include "graph/elements.h"
#include "ops/movement.h"

namespace sanderling::formats {
namespace {

void check_axes(const Value* list, const Integers& axes, int rank) {
  require(fixed_size(list, 0, "sizes or scales") == std::ssize(axes) && list->rank() == 1,
          "there must be one size or scale for each of {} axes", axes.size());
  require(std::ranges::count(ops::Reduce::reduced_axes(axes, rank), true) == std::ssize(axes),
          "it lists an axis twice");
}

bool is_always(const Value* list, const std::vector<double>& values) {
  return list->constant() && Reader(*list->constant()).reals() == values;
}

}  // namespace

Value* resize_axes(Builder& builder, const ops::Resize& resize, Value* x, Value* list,
                   const Integers& axes) {
  const int rank = x->rank();
  check_axes(list, axes, rank);
  const bool has_scales = is_float(list->dtype());
  Value* unchanged = has_scales ? builder.constant(make_tensor(std::vector(rank, 1.0F), {rank}))
                                : ops::sizes(builder, x, ops::axis_sizes(x));
  Integers indices = count_up(0, rank);
  for (int i = 0; i < std::ssize(axes); ++i) indices[ops::resolve_axis(axes[i], rank)] = rank + i;

  const bool is_image = rank == 4;
  if (is_image) {
    x = ops::change_layout(builder, x, ops::kToChannelsLast);
    indices = ops::permute(indices, ops::kToChannelsLast);
  }
  list = pick(builder, unchanged, list, indices);
  Value* y = builder.add(resize, {x, has_scales ? nullptr : list, has_scales ? list : nullptr});
  return is_image ? ops::change_layout(builder, y, ops::kToChannelsFirst) : y;
}

ResizeTargets resolve_targets(Builder& builder, Value* x, Value* list, const Integers& axes,
                              std::optional<ops::Reduce::Function> policy) {
  check_axes(list, axes, x->rank());
  const bool has_scales = is_float(list->dtype());
  if (!has_scales && !policy) return {list, nullptr};
  Dims before;
  for (const std::int64_t axis : axes) {
    before.push_back(ops::axis_sizes(x)[ops::resolve_axis(axis, x->rank())]);
  }
  Value* lengths = cast(builder, ops::sizes(builder, x, before), DType::kFloat32);
  Value* scales = cast(builder, list, DType::kFloat32);
  if (!has_scales) {
    scales = ops::binary(builder, ops::Binary::Function::kDivide, scales, lengths);
    scales = builder.add(ops::Expand{}, {reduce(builder, *policy, scales, {0}),
                                         ops::integers(builder, {std::ssize(axes)})});
  }
  Value* sizes = ops::binary(builder, ops::Binary::Function::kMultiply, lengths, scales);
  if (!has_scales) sizes = with_number(builder, ops::Binary::Function::kAdd, sizes, 0.5);
  return {cast(builder, sizes, DType::kInt64), scales};
}

Value* resample(Builder& builder, ops::Resample attributes, Value* x, const Integers& axes,
                const ResizeTargets& targets, Value* region) {
  const DType dtype = x->dtype();
  const bool fits_float = is_float(dtype) ? dtype != DType::kFloat64 : element_size(dtype) <= 2;
  x = cast(builder, x, fits_float ? DType::kFloat32 : DType::kFloat64);
  if (region != nullptr) {
    region = ops::reshape(builder, cast(builder, region, DType::kFloat32), {2, std::ssize(axes)});
  }
  for (int i = 0; i < std::ssize(axes); ++i) {
    attributes.axis = ops::resolve_axis(axes[i], x->rank());
    Value* size = ops::slice(builder, targets.sizes, 0, i, i + 1);
    Value* scale = targets.scales ? ops::slice(builder, targets.scales, 0, i, i + 1) : nullptr;
    Value* bounds = region ? part_at(builder, region, 1, i) : nullptr;
    const bool keeps_size =
        scale ? is_always(scale, {1}) : size->fact.contents == Dims{x->shape()[attributes.axis]};
    if (keeps_size && (!bounds || is_always(bounds, {0, 1}))) continue;
    x = builder.add(attributes, {x, size, scale, bounds});
  }
  if (!is_float(dtype)) x = unary(builder, ops::Unary::Function::kRound, x);
  return cast(builder, x, dtype);
}

}  // namespace sanderling::formats
