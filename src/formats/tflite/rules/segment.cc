// Reductions of the rows that share a segment's number.
#include <limits>

#include "formats/indexing.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

using SegmentFunction = ops::Put::Function;

/// What an empty segment holds. For floats, the extremes are the finite ones.
double empty_segment(SegmentFunction function, DType dtype) {
  const double largest = dtype == DType::kFloat32 ? std::numeric_limits<float>::max()
                                                  : std::numeric_limits<double>::max();
  if (function == SegmentFunction::kMaximum) return -largest;
  if (function == SegmentFunction::kMinimum) return largest;
  return function == SegmentFunction::kMultiply ? 1 : 0;
}

Value* reduce_segments(const Operator& op, Value* count, ops::Put how) {
  Builder& builder = op.builder();
  Value* x = op.real_input(0);
  Value* segments = op.plain_input(1);
  require(segments->rank() <= x->rank(), "segment numbers of shape {} do not fit shape {}",
          to_string(segments->shape()), to_string(x->shape()));
  Dims block = ops::axis_sizes(x);
  block.erase(block.begin(), block.begin() + segments->rank());
  count = ops::reshape(builder, formats::cast(builder, count, DType::kInt64), {1});
  Value* sizes = builder.add(ops::Concat{0}, {count, ops::sizes(builder, x, block)});
  Value* start = ops::scalar(builder, empty_segment(how.function, x->dtype()), x->encoding());
  return op.encode(
      formats::put(builder, builder.add(ops::Expand{}, {start, sizes}), {segments}, x, how));
}

Results sorted_segment_sum(Operator& op) {
  Builder& builder = op.builder();
  formats::require_rank(op.input(1), 1, "segment numbers");
  Value* last = formats::reduce(builder, ReduceFunction::kMaximum, op.plain_input(1), {0});
  last = formats::with_number(builder, BinaryFunction::kMaximum, last, -1);
  Value* count = formats::with_number(builder, BinaryFunction::kAdd, last, 1);
  return reduce_segments(op, count, {SegmentFunction::kAdd, ops::Bounds::kStrict});
}

/// A negative number drops its row.
template <SegmentFunction Function>
Results unsorted_segments(Operator& op) {
  return reduce_segments(op, op.plain_input(2), {Function, ops::Bounds::kSkip});
}

constexpr Rule kRules[] = {
    {"SEGMENT_SUM", sorted_segment_sum},
    {"UNSORTED_SEGMENT_MAX", unsorted_segments<SegmentFunction::kMaximum>},
    {"UNSORTED_SEGMENT_MIN", unsorted_segments<SegmentFunction::kMinimum>},
    {"UNSORTED_SEGMENT_PROD", unsorted_segments<SegmentFunction::kMultiply>},
    {"UNSORTED_SEGMENT_SUM", unsorted_segments<SegmentFunction::kAdd>},
};

}  // namespace

std::span<const Rule> segment_rules() { return kRules; }

}  // namespace sanderling::tflite
