// StableHLO's operators that reshape, cut, join and pad tensors.
#include <algorithm>

#include "base/checked.h"
#include "formats/indexing.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "formats/tflite/stablehlo.h"
#include "formats/tflite/subgraph_importer.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

/// Some operators state their result's shape only in its tensor.
Shape declared_shape(const Operator& op) {
  const Integers outputs = op.file().integers(op.table().outputs());
  require(outputs.size() == 1, "it has {} outputs", outputs.size());
  const schema::Tensor& result = op.importer().tensor(outputs[0]);
  support(std::ranges::count(op.file().integers(result.shape_signature()), -1) == 0,
          "a result of dynamic shape");
  Shape shape = op.file().integers(result.shape());
  element_count(shape);
  return shape;
}

/// Joins the operands from `first` on, each the start along one axis.
Value* joined_starts(const Operator& op, int first) {
  std::vector<Value*> starts = {ops::integers(op.builder(), {})};
  for (int i = first; i < op.input_count(); ++i) {
    starts.push_back(formats::integer_list(op.builder(), op.plain_input(i), 1, "start"));
  }
  return op.builder().add(ops::Concat{0}, starts);
}

Results hlo_reshape(Operator& op) {
  return ops::reshape(op.builder(), op.moved_input(0), to_dims(declared_shape(op)));
}

Results hlo_transpose(Operator& op) {
  return formats::transpose(op.builder(), op.moved_input(0),
                            hlo_list(op.options<schema::HloTransposeOptions>().permutation()));
}

Results hlo_broadcast(Operator& op) {
  Builder& builder = op.builder();
  const Shape shape = declared_shape(op);
  const Integers axes = hlo_list(op.options<schema::HloBroadcastOptions>().axes());
  const Integers added = other_axes(axes, std::ssize(shape));
  formats::require_rank(op.input(0), static_cast<int>(axes.size()), "input");
  Integers order = formats::count_up(0, std::ssize(axes));
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return axes[axis]; });
  Value* x = ops::unsqueeze(builder, formats::transpose(builder, op.moved_input(0), order), added);
  return builder.add(ops::Expand{}, {x, ops::integers(builder, shape)});
}

Results hlo_iota(Operator& op) {
  Builder& builder = op.builder();
  const Shape shape = declared_shape(op);
  const int rank = static_cast<int>(shape.size());
  const int axis = ops::resolve_axis(op.options<schema::HloIotaOptions>().axis(), rank);
  support(!op.result().quantization, "a quantised result");
  Value* places = formats::cast(
      builder, formats::range(builder, ops::integers(builder, {shape[axis]})), op.result().dtype);
  return builder.add(ops::Expand{}, {formats::with_trailing_axes(builder, places, rank - 1 - axis),
                                     ops::integers(builder, shape)});
}

Results hlo_concatenate(Operator& op) {
  const int axis =
      ops::resolve_axis(op.options<schema::HloConcatenateOptions>().axis(), op.input(0)->rank());
  std::vector<Value*> parts(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) parts[i] = op.encode(op.input(i));
  return op.builder().add(ops::Concat{axis}, parts);
}

Results hlo_slice(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloSliceOptions>();
  Value* x = op.moved_input(0);
  return builder.add(ops::Slice{}, {x, ops::integers(builder, hlo_list(options.starts())),
                                    ops::integers(builder, hlo_list(options.ends())),
                                    ops::integers(builder, formats::count_up(0, x->rank())),
                                    ops::integers(builder, hlo_list(options.steps()))});
}

Results hlo_dynamic_slice(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  const Integers sizes = hlo_list(op.options<schema::HloDynamicSliceOptions>().sizes());
  require(std::ssize(sizes) == x->rank(), "sizes {} do not fit shape {}", to_string(sizes),
          to_string(x->shape()));
  Value* starts =
      formats::clamp_starts(builder, x, joined_starts(op, 1), ops::integers(builder, sizes));
  // Unlike a slice, a gather keeps the result's sizes known wherever it starts.
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (x->shape()[axis] == sizes[axis]) continue;
    Value* places =
        ops::binary(builder, BinaryFunction::kAdd, formats::range(builder, x, sizes[axis]),
                    formats::part_at(builder, starts, 0, axis));
    x = builder.add(ops::Gather{axis, ops::Bounds::kStrict}, {x, places});
  }
  return x;
}

Results hlo_dynamic_update_slice(Operator& op) {
  return formats::update_slice(op.builder(), op.moved_input(0), op.moved_input(1),
                               joined_starts(op, 2));
}

Results hlo_pad(Operator& op) {
  const auto& options = op.options<schema::HloPadOptions>();
  Integers dilations = hlo_list(options.between());
  for (std::int64_t& gap : dilations) gap = checked_add(gap, 1);
  Value* element = op.moved_input(1);
  return pad_axes(op.builder(),
                  formats::dilate(op.builder(), op.moved_input(0), dilations, element),
                  hlo_list(options.before()), hlo_list(options.after()), element);
}

constexpr Rule kRules[] = {
    {"STABLEHLO_BROADCAST_IN_DIM", hlo_broadcast},
    {"STABLEHLO_CONCATENATE", hlo_concatenate},
    {"STABLEHLO_DYNAMIC_SLICE", hlo_dynamic_slice},
    {"STABLEHLO_DYNAMIC_UPDATE_SLICE", hlo_dynamic_update_slice},
    {"STABLEHLO_IOTA", hlo_iota},
    {"STABLEHLO_PAD", hlo_pad},
    {"STABLEHLO_RESHAPE", hlo_reshape},
    {"STABLEHLO_SLICE", hlo_slice},
    {"STABLEHLO_TRANSPOSE", hlo_transpose},
};

}  // namespace

std::span<const Rule> hlo_movement_rules() { return kRules; }

}  // namespace sanderling::tflite
