#include <algorithm>
#include "base/limits.h"
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/rearrange.h"
#include "ops/movement.h"

namespace sanderling::coreml {
namespace {

/// Beyond either end of any axis.
constexpr std::int64_t kFar = 2 * kMaxElements;

/// What a slice takes of one axis. The bounds are lists of one int64.
struct Cut {
  int axis;
  Value* start;
  Value* end;
  std::int64_t step = 1;
  bool drops_axis = false;
};

bool holds(const Value* list, std::int64_t number) { return list->fact.contents == Dims{number}; }

Value* entry_of(Builder& builder, Value* list, int index) {
  if (!list->constant()) return ops::slice(builder, list, 0, index, index + 1);
  return ops::integers(builder, {formats::constant_integers(list, "bounds")[index]});
}

Value* bounds_in(Operator& op, std::string_view name) {
  return formats::integer_list(op.builder(), op.input(name), op.input()->rank(), name);
}

/// The end of `length` elements from `start`, which may count from the back.
Value* end_after(Builder& builder, Value* start, Value* length) {
  Value* end = ops::binary(builder, BinaryFunction::kAdd, start, length);
  if (start->fact.contents && start->fact.contents->front().is_non_negative()) return end;
  Value* passes_the_back = formats::logical_and(
      builder, formats::compare_with_number(builder, formats::Relation::kLess, start, 0),
      formats::compare_with_number(builder, formats::Relation::kGreaterOrEqual, end, 0));
  return formats::select(builder, passes_the_back, ops::integers(builder, {kFar}), end);
}

/// The axes that slice_by_index or slice_update do not take whole.
std::vector<Cut> read_cuts(Operator& op) {
  Builder& builder = op.builder();
  const int rank = op.input()->rank();
  const auto per_axis = [&](std::string_view name, std::int64_t fallback) {
    Integers values = op.integers(name, Integers(rank, fallback));
    require(std::ssize(values) == rank, "'{}' has {} entries for {} axes", name, values.size(),
            rank);
    return values;
  };
  const Integers steps = per_axis("stride", 1);
  const Integers open_starts = per_axis("begin_mask", 0);
  const Integers open_ends = per_axis("end_mask", 0);
  const Integers dropped = per_axis("squeeze_mask", 0);
  Value* starts = bounds_in(op, "begin");
  Value* ends = bounds_in(op, "end");
  std::vector<Cut> cuts;
  for (int axis = 0; axis < rank; ++axis) {
    const bool drops_axis = dropped[axis] != 0;
    const std::int64_t step = drops_axis ? 1 : steps[axis];
    Value* start = open_starts[axis] != 0 ? ops::integers(builder, {step > 0 ? 0 : -1})
                                          : entry_of(builder, starts, axis);
    Value* end = open_ends[axis] != 0 ? ops::integers(builder, {step > 0 ? kFar : -kFar})
                                      : entry_of(builder, ends, axis);
    if (drops_axis) end = end_after(builder, start, ops::integers(builder, {1}));
    const bool is_whole =
        step == 1 && holds(start, 0) &&
        (holds(end, kFar) || end->fact.contents == Dims{op.input()->shape()[axis]});
    if (drops_axis || !is_whole) cuts.push_back({axis, start, end, step, drops_axis});
  }
  return cuts;
}

Value* apply_cuts(Builder& builder, Value* x, std::span<const Cut> cuts) {
  if (cuts.empty()) return x;
  Values starts;
  Values ends;
  Integers axes;
  Integers steps;
  for (const Cut& cut : cuts) {
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    axes.push_back(cut.axis);
    steps.push_back(cut.step);
  }
  const auto join = [&](const Values& lists) {
    return lists.size() == 1 ? lists[0] : builder.add(ops::Concat{0}, lists);
  };
  return builder.add(ops::Slice{}, {x, join(starts), join(ends), ops::integers(builder, axes),
                                    ops::integers(builder, steps)});
}

Integers dropped_axes(std::span<const Cut> cuts) {
  Integers axes;
  for (const Cut& cut : cuts) {
    if (cut.drops_axis) axes.push_back(cut.axis);
  }
  return axes;
}

Results slice_by_index(Operator& op) {
  const std::vector<Cut> cuts = read_cuts(op);
  Value* part = apply_cuts(op.builder(), op.input(), cuts);
  const Integers axes = dropped_axes(cuts);
  return axes.empty() ? part : ops::squeeze(op.builder(), part, axes);
}

Results slice_update(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  const std::vector<Cut> cuts = read_cuts(op);
  const int count = cuts.empty() ? 1 : cuts.back().axis + 1;
  require(x->rank() > 0, "the input has no axis");
  Values places;
  for (int axis = 0; axis < count; ++axis) {
    Value* list = formats::range(builder, x, ops::axis_sizes(x)[axis]);
    if (const auto cut = std::ranges::find(cuts, axis, &Cut::axis); cut != cuts.end())
      list = apply_cuts(builder, list, std::array{Cut{0, cut->start, cut->end, cut->step}});
    places.push_back(formats::with_trailing_axes(builder, list, count - 1 - axis));
  }
  Value* update = op.input("update");
  if (update->rank() < x->rank()) update = ops::unsqueeze(builder, update, dropped_axes(cuts));
  return formats::put(builder, x, places, update);
}

/// A size of -1 takes all that is left.
Results slice_by_size(Operator& op) {
  Builder& builder = op.builder();
  Value* starts = bounds_in(op, "begin");
  Value* sizes = bounds_in(op, "size");
  std::vector<Cut> cuts;
  for (int axis = 0; axis < op.input()->rank(); ++axis) {
    Value* start = entry_of(builder, starts, axis);
    Value* size = entry_of(builder, sizes, axis);
    if (holds(start, 0) && holds(size, -1)) continue;
    Value* is_open = formats::compare_with_number(builder, formats::Relation::kLess, size, 0);
    cuts.push_back({axis, start,
                    formats::select(builder, is_open, ops::integers(builder, {kFar}),
                                    end_after(builder, start, size))});
  }
  return apply_cuts(builder, op.input(), cuts);
}

Results crop(Operator& op) {
  Value* x = op.input();
  require(x->rank() >= 2, "shape {} has no height and width", to_string(x->shape()));
  int axis = x->rank() - 2;
  for (const std::string_view name : {"crop_height", "crop_width"}) {
    const Integers amounts = op.integers(name);
    require(amounts.size() == 2 && std::ranges::min(amounts) >= 0, "'{}' is {}", name,
            to_string(amounts));
    x = ops::slice(op.builder(), x, axis++, amounts[0], amounts[1] > 0 ? -amounts[1] : kFar);
  }
  return x;
}

constexpr Rule kRules[] = {
    {"crop", crop},
    {"slice_by_index", slice_by_index},
    {"slice_by_size", slice_by_size},
    {"slice_update", slice_update},
};

}  // namespace

std::span<const Rule> slice_rules() { return kRules; }

}  // namespace sanderling::coreml
