#include <algorithm>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/openvino/rules.h"
#include "formats/rearrange.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::openvino {
namespace {

/// `first` is the input that holds the starts. The ends, the steps and perhaps the axes follow.
Value* slice_by_inputs(Operator& op, Value* x, int first) {
  Value* starts = op.list(first);
  const std::int64_t count = formats::fixed_size(starts, 0, "starts");
  require(count <= x->rank(), "it has {} starts for shape {}", count, to_string(x->shape()));
  Value* axes = op.has_input(first + 3) ? op.list(first + 3)
                                        : ops::integers(op.builder(), formats::count_up(0, count));
  return op.builder().add(ops::Slice{}, {x, starts, op.list(first + 1), axes, op.list(first + 2)});
}

Results slice(Operator& op) { return slice_by_inputs(op, op.input(0), 1); }

/// Slices the elements' places, and writes there.
Results slice_scatter(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const auto like_x = [&](Value* row) {
    return builder.add(ops::Reshape{}, {row, ops::sizes(builder, x, ops::axis_sizes(x))});
  };
  Value* places = like_x(formats::range(builder, x, product(ops::axis_sizes(x))));
  return like_x(formats::put(builder, formats::flatten(builder, x),
                             {slice_by_inputs(op, places, 2)}, op.input(1)));
}

/// What each entry of a StridedSlice does, as in NumPy's `x[1:, None, ..., 2]`.
struct SliceEntries {
  SliceEntries(const Operator& op, std::int64_t count, int rank) {
    const auto mask = [&](std::string_view name) {
      Integers bits = op.data().integers(name);
      bits.resize(count);
      return bits;
    };
    const Integers is_ellipsis = mask("ellipsis_mask");
    const Integers is_new = mask("new_axis_mask");
    const Integers is_index = mask("shrink_axis_mask");
    has_no_start = mask("begin_mask");
    has_no_end = mask("end_mask");
    std::int64_t unnamed = rank;
    for (std::int64_t i = 0; i < count; ++i) unnamed -= is_ellipsis[i] == 0 && is_new[i] == 0;
    require(unnamed >= 0 && count - std::ranges::count(is_ellipsis, 0) <= 1,
            "its masks do not fit a tensor of rank {}", rank);
    int axis = 0;
    for (int i = 0; i < count; ++i) {
      if (is_ellipsis[i] != 0) {
        axis += static_cast<int>(unnamed);
      } else if (is_new[i] != 0) {
        new_axes.push_back(axis - std::ssize(indices) + std::ssize(new_axes));
      } else {
        (is_index[i] != 0 ? indices : ranges).push_back({i, axis++});
      }
    }
  }

  struct Entry {
    int place;
    int axis;  ///< Of the input.
  };
  std::vector<Entry> ranges;
  std::vector<Entry> indices;
  Integers new_axes;  ///< Of the result.
  Integers has_no_start;
  Integers has_no_end;
};

Value* slice_ranges(Operator& op, const SliceEntries& entries, const Integers& strides) {
  Builder& builder = op.builder();
  const std::int64_t count = std::ssize(strides);
  // The places of these follow those of the given starts or ends.
  Value* open = ops::integers(builder, {0, -1, kMaxElements, -2 * kMaxElements});
  Integers starts;
  Integers ends;
  Integers axes;
  Integers steps;
  for (const auto [place, axis] : entries.ranges) {
    const std::int64_t backward = steps.emplace_back(strides[place]) < 0 ? 1 : 0;
    starts.push_back(entries.has_no_start[place] != 0 ? count + backward : place);
    ends.push_back(entries.has_no_end[place] != 0 ? count + 2 + backward : place);
    axes.push_back(axis);
  }
  Value* given_ends = formats::integer_list(builder, op.list(2), count, "ends");
  return builder.add(ops::Slice{}, {op.input(0), formats::pick(builder, op.list(1), open, starts),
                                    formats::pick(builder, given_ends, open, ends),
                                    ops::integers(builder, axes), ops::integers(builder, steps)});
}

Results strided_slice(Operator& op) {
  Builder& builder = op.builder();
  Value* starts = op.list(1);
  const std::int64_t count = formats::fixed_size(starts, 0, "starts");
  require(count <= 2 * kMaxRank, "it has {} starts", count);
  const Integers strides =
      op.has_input(3) ? formats::constant_integers(op.input(3), "strides") : Integers(count, 1);
  require(std::ssize(strides) == count, "it has {} strides for {} starts", strides.size(), count);
  Value* y = op.input(0);
  const SliceEntries entries(op, count, y->rank());
  if (!entries.ranges.empty()) y = slice_ranges(op, entries, strides);
  for (auto entry = entries.indices.rbegin(); entry != entries.indices.rend(); ++entry) {
    y = entries.has_no_start[entry->place] != 0
            ? formats::part_at(builder, y, entry->axis, 0)
            : builder.add(ops::Gather{entry->axis},
                          {y, formats::part_at(builder, starts, 0, entry->place)});
  }
  return entries.new_axes.empty() ? y : ops::unsqueeze(builder, y, entries.new_axes);
}

Results split_in_equal_parts(Operator& op) {
  Value* x = op.input(0);
  const int axis = op.axis_input(1, x->rank());
  const std::int64_t count = op.data().integer("num_splits");
  const Dim& length = x->shape()[axis];
  require(count == op.output_count() && count > 0 &&
              (!length.is_constant() || length.value() % count == 0),
          "num_splits is {}, for {} outputs and shape {}", count, op.output_count(),
          to_string(x->shape()));
  return formats::split_evenly(op.builder(), x, axis, count);
}

Results variadic_split(Operator& op) {
  Value* x = op.input(0);
  const int axis = op.axis_input(1, x->rank());
  Value* lengths = op.list(2);
  if (!lengths->constant())
    return formats::split_by(op.builder(), x, axis, lengths, op.output_count());
  const Integers fixed = formats::constant_integers(lengths, "lengths");
  require(std::ssize(fixed) == op.output_count(), "it needs a length for each output");
  return formats::split(op.builder(), x, axis, fixed);
}

constexpr Rule kRules[] = {
    {"Slice", slice},
    {"SliceScatter", slice_scatter},
    {"Split", split_in_equal_parts},
    {"StridedSlice", strided_slice},
    {"VariadicSplit", variadic_split},
};

}  // namespace

std::span<const Rule> slicing_rules() { return kRules; }

}  // namespace sanderling::openvino
