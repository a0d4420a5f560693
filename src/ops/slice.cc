#include <algorithm>
#include <array>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::ops {
namespace {

struct Range {
  Dim start;
  Dim count;
};

/// Bounds a step, which changes no result, so that arithmetic on it cannot overflow.
std::int64_t bounded(std::int64_t step) { return std::clamp(step, -kMaxElements, kMaxElements); }

/// Counts a negative position from the back, and clamps it to [lowest, length + lowest].
Dim resolve_position(const Dim& position, const Dim& length, std::int64_t lowest) {
  if (!position.is_constant()) {
    return position.is_non_negative() ? minimum(position, length + lowest) : Dim::unknown();
  }
  if (position.value() >= kMaxElements) return length + lowest;
  if (position.value() < -kMaxElements) return lowest;
  if (position.value() < 0) return maximum(position + length, lowest);
  return position == 0 && lowest == 0 ? position : minimum(position, length + lowest);
}

Range resolve_range(const Dim& start, const Dim& end, std::int64_t step, const Dim& length) {
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const Dim first = resolve_position(start, length, lowest);
  const Dim last = resolve_position(end, length, lowest);
  const Dim distance = step > 0 ? last - first : first - last;
  return {first, ceil_divide(distance == length ? length : maximum(distance, 0), std::abs(step))};
}

}  // namespace

StridedView Slice::view(const Shape& input, std::span<const Integers, 4> lists) {
  StridedView view{input, strides_of(input)};
  for (std::size_t i = 0; i < lists[0].size(); ++i) {
    const int axis = resolve_axis(lists[2][i], static_cast<int>(input.size()));
    const std::int64_t step = bounded(lists[3][i]);
    const Range range = resolve_range(lists[0][i], lists[1][i], step, input[axis]);
    view.offset += range.start.value() * view.strides[axis];
    view.shape[axis] = range.count.value();
    if (view.shape[axis] > 1) view.strides[axis] *= step;
  }
  return view;
}

void Slice::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Dims starts = context.list(1);
  const Dims ends = context.list(2);
  const Dims axes = context.list(3);
  const Dims steps = context.list(4);
  context.require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "the starts, ends, axes and steps differ in length");
  const Encoding& encoding = context.movable_encoding(0);
  if (!all_constant(axes) || !all_constant(steps)) {
    return context.add_output({encoding, unknown_dims(x.rank())});
  }
  Dims shape = x.shape;
  std::vector<bool> sliced(x.rank());
  std::optional<Dims> contents;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = resolve_axis(axes[i].value(), x.rank());
    const std::int64_t step = bounded(steps[i].value());
    context.require(step != 0, "a step is zero");
    context.require(!sliced[axis], "axis {} is sliced twice", axis);
    sliced[axis] = true;
    const Range range = resolve_range(starts[i], ends[i], step, x.shape[axis]);
    shape[axis] = range.count;
    const std::optional<Dims>& whole = context.fact(0).contents;
    if (!whole || x.rank() != 1 || !range.start.is_constant() || !range.count.is_constant())
      continue;
    contents.emplace();
    for (std::int64_t taken = 0; taken < range.count.value(); ++taken) {
      contents->push_back((*whole)[range.start.value() + taken * step]);
    }
  }
  context.add_output({encoding, std::move(shape)}, std::move(contents));
}

void Slice::reference(EvalContext& context) const {
  std::array<Integers, 4> lists;
  for (int i = 0; i < 4; ++i) lists[i] = context.reader(i + 1).integers();
  copy_view(context, view(context.input(0).shape(), lists));
}

}  // namespace sanderling::ops
