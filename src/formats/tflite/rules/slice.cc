// Operators that take parts of a tensor.
#include <bit>

#include "base/limits.h"
#include "formats/logic.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

using formats::constant_integer;
using formats::constant_integers;

Value* positions(const Operator& op, int index) {
  formats::require_rank(op.input(index), 1, "positions");
  return formats::cast(op.builder(), op.plain_input(index), DType::kInt64);
}

Results slice(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  Value* starts = positions(op, 1);
  Value* sizes = positions(op, 2);
  // A size of -1 means "to the end". This makes it huge, and leaves the others as they are.
  Value* huge = formats::with_number(builder, BinaryFunction::kMultiply, sizes, -kMaxElements);
  sizes = ops::binary(builder, BinaryFunction::kMaximum, sizes, huge);
  return builder.add(ops::Slice{},
                     {x, starts, ops::binary(builder, BinaryFunction::kAdd, starts, sizes),
                      ops::integers(builder, formats::count_up(0, x->rank())),
                      ops::integers(builder, Integers(x->rank(), 1))});
}

/// A strided slice as gathers, a plain slice, a squeeze and an unsqueeze.
struct SlicePlan {
  /// Starts and ends are places in the operand's own list followed by `fixed`.
  Integers starts;
  Integers ends;
  Integers fixed;
  Integers axes;
  Integers steps;
  /// Axes that are cut down to an index which only a run tells, and its place in the starts.
  std::vector<std::pair<int, int>> gathered;
  Integers removed_axes;
  Integers added_axes;
};

SlicePlan plan_strided_slice(const Operator& op) {
  const auto& options = op.options<schema::StridedSliceOptions>();
  const Integers strides = constant_integers(op.input(3), "strides");
  const int count = static_cast<int>(strides.size());
  require(count < 32 && op.input(1)->shape() == Dims{count} && op.input(2)->shape() == Dims{count},
          "the starts, ends and strides must be short lists of one length");
  const unsigned entries = (1U << count) - 1;
  const unsigned ellipses = options.ellipsis_mask() & entries;
  const unsigned new_axes = options.new_axis_mask() & entries & ~ellipses;
  const int skipped = op.input(0)->rank() - (count - std::popcount(ellipses | new_axes));
  require(skipped >= 0 && std::popcount(ellipses) <= 1, "the masks do not fit the input");

  SlicePlan plan;
  const auto fixed = [&](std::int64_t position) {
    plan.fixed.push_back(position);
    return count + std::ssize(plan.fixed) - 1;
  };
  const auto take = [&](int axis, std::int64_t start, std::int64_t end, std::int64_t step) {
    plan.axes.push_back(axis);
    plan.starts.push_back(start);
    plan.ends.push_back(end);
    plan.steps.push_back(step);
  };
  for (int i = 0, axis = 0; i < count; ++i) {
    const auto has = [&](unsigned mask) { return (mask >> i & 1) != 0; };
    if (has(ellipses)) {
      axis += skipped;
    } else if (has(new_axes)) {
      plan.added_axes.push_back(axis - std::ssize(plan.removed_axes) + std::ssize(plan.added_axes));
    } else if (has(options.shrink_mask())) {
      support(strides[i] > 0, "a negative stride on an axis that is removed");
      const std::optional<Dims>& starts = op.input(1)->fact.contents;
      const Dim index = has(options.begin_mask()) ? 0 : starts ? (*starts)[i] : Dim::unknown();
      if (index.is_constant()) {
        take(axis, fixed(index.value()), fixed(index == -1 ? kMaxElements : (index + 1).value()),
             1);
      } else {
        plan.gathered.emplace_back(axis, i);
      }
      plan.removed_axes.push_back(axis++);
    } else if (has(options.begin_mask()) && has(options.end_mask()) && strides[i] == 1) {
      ++axis;
    } else {
      const bool forward = strides[i] > 0;
      take(axis++, has(options.begin_mask()) ? fixed(forward ? 0 : -1) : i,
           has(options.end_mask()) ? fixed(forward ? kMaxElements : -2 * kMaxElements) : i,
           strides[i]);
    }
  }
  return plan;
}

/// Turns the ends that the operand gives as offsets into places. They count from where each slice
/// really starts, once that is counted from the back and clamped.
Value* ends_from_offsets(const Operator& op, const SlicePlan& plan, Value* starts, Value* ends) {
  using enum BinaryFunction;
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Dims lengths;
  Integers lowest;
  Integers is_offset;
  for (std::size_t i = 0; i < plan.axes.size(); ++i) {
    lengths.push_back(ops::axis_sizes(x)[plan.axes[i]]);
    lowest.push_back(plan.steps[i] > 0 ? 0 : -1);
    is_offset.push_back(plan.ends[i] < op.input(2)->shape()[0].value() ? 1 : 0);
  }
  Value* sizes = ops::sizes(builder, x, lengths);
  Value* least = ops::integers(builder, lowest);
  Value* is_negative = formats::compare_with_number(builder, formats::Relation::kLess, starts, 0);
  starts = formats::select(builder, is_negative, ops::binary(builder, kAdd, starts, sizes), starts);
  starts = ops::binary(builder, kMaximum, starts, least);
  starts = ops::binary(builder, kMinimum, starts, ops::binary(builder, kAdd, sizes, least));
  // An end that falls before the axis must not count from its back.
  Value* is_before = formats::compare_with_number(builder, formats::Relation::kLess,
                                                  ops::binary(builder, kAdd, starts, ends), 0);
  starts =
      formats::select(builder, is_before, ops::binary(builder, kSubtract, starts, sizes), starts);
  return ops::binary(builder, kAdd, ends,
                     ops::binary(builder, kMultiply, starts, ops::integers(builder, is_offset)));
}

Results strided_slice(Operator& op) {
  Builder& builder = op.builder();
  const SlicePlan plan = plan_strided_slice(op);
  Value* fixed = ops::integers(builder, plan.fixed);
  Value* starts = formats::pick(builder, positions(op, 1), fixed, plan.starts);
  Value* ends = formats::pick(builder, positions(op, 2), fixed, plan.ends);
  if (op.options<schema::StridedSliceOptions>().ends_are_offsets()) {
    ends = ends_from_offsets(op, plan, starts, ends);
  }
  Value* y = op.moved_input(0);
  for (const auto& [axis, place] : plan.gathered) {
    y = builder.add(ops::Gather{axis},
                    {y, ops::slice(builder, positions(op, 1), 0, place, place + 1)});
  }
  y = builder.add(ops::Slice{}, {y, starts, ends, ops::integers(builder, plan.axes),
                                 ops::integers(builder, plan.steps)});
  if (!plan.removed_axes.empty()) y = ops::squeeze(builder, y, plan.removed_axes);
  return plan.added_axes.empty() ? y : ops::unsqueeze(builder, y, plan.added_axes);
}

Results dynamic_update_slice(Operator& op) {
  return formats::update_slice(op.builder(), op.moved_input(0), op.moved_input(1),
                               op.plain_input(2));
}

Results split(Operator& op) {
  Value* x = op.input(1);
  const int axis = ops::resolve_axis(constant_integer(op.input(0), "axis"), x->rank());
  const Dim& size = x->shape()[axis];
  require(!size.is_constant() || size.value() % op.output_count() == 0,
          "axis {} of {} does not split into {}", axis, to_string(x->shape()), op.output_count());
  return formats::split_evenly(op.builder(), x, axis, op.output_count());
}

Results split_by_lengths(Operator& op) {
  Value* x = op.input(0);
  const int axis = ops::resolve_axis(constant_integer(op.input(2), "axis"), x->rank());
  return formats::split_by(op.builder(), x, axis, op.plain_input(1), op.output_count());
}

Results unpack(Operator& op) {
  Value* x = op.input(0);
  const int axis = ops::resolve_axis(op.options<schema::UnpackOptions>().axis(), x->rank());
  std::vector<Value*> parts = formats::split(op.builder(), x, axis, Integers(op.output_count(), 1));
  for (Value*& part : parts) part = ops::squeeze(op.builder(), part, {axis});
  return parts;
}

constexpr Rule kRules[] = {
    {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice},
    {"SLICE", slice},
    {"SPLIT", split},
    {"SPLIT_V", split_by_lengths},
    {"STRIDED_SLICE", strided_slice},
    {"UNPACK", unpack},
};

}  // namespace

std::span<const Rule> slice_rules() { return kRules; }

}  // namespace sanderling::tflite
