#include "ops/along_axis.h"

#include <functional>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/fold.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

/// `element` reads a position of x, and `beats` says whether a later element replaces the best.
template <typename Element, typename Beats>
void find_best(EvalContext& context, int axis, const Element& element, const Beats& beats) {
  const AxisSplit split(context.input(0).shape(), axis);
  std::int64_t* place = context.output().mutable_values<std::int64_t>().data();
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::int64_t inner = 0; inner < split.inner; ++inner) {
      const std::int64_t first = outer * split.length * split.inner + inner;
      auto best = element(first);
      std::int64_t best_place = 0;
      for (std::int64_t k = 1; k < split.length; ++k) {
        const auto candidate = element(first + k * split.inner);
        const bool is_better = beats(candidate, best);
        best = is_better ? candidate : best;
        best_place = is_better ? k : best_place;
      }
      *place++ = best_place;
      context.poll(split.length);
    }
  }
}

template <typename Element>
void find_with(const FindExtreme& op, EvalContext& context, const Element& element) {
  if (op.greatest && !op.prefers_last) return find_best(context, op.axis, element, std::greater());
  find_best(context, op.axis, element, [&op](auto candidate, auto best) {
    if (candidate == best) return op.prefers_last;
    return op.greatest ? candidate > best : candidate < best;
  });
}

template <typename T>
void find_among(const FindExtreme& op, EvalContext& context) {
  const std::byte* data = context.input(0).bytes().data();
  find_with(op, context, [data](std::int64_t at) { return load_unaligned<T>(data, at); });
}

}  // namespace

void FindExtreme::infer(InferContext& context) const {
  Dims shape = context.input(0).shape;
  context.require(context.movable_encoding(0).dtype != DType::kString, "strings have no order");
  context.require(axis >= 0 && axis < std::ssize(shape), "axis {} is outside the operand", axis);
  context.require(shape[axis] != 0, "axis {} is empty, so it has no greatest or least", axis);
  shape[axis] = 1;
  context.add_output({Encoding{DType::kInt64}, std::move(shape)});
}

void FindExtreme::reference(EvalContext& context) const {
  // Scales are not negative, so stored integers are in the order of their real values.
  const DType dtype = context.encoding(0).dtype;
  if (dtype == DType::kFloat32) return find_among<float>(*this, context);
  if (dtype == DType::kInt8) return find_among<std::int8_t>(*this, context);
  if (dtype == DType::kUInt8) return find_among<std::uint8_t>(*this, context);
  if (dtype == DType::kUInt64) return find_among<std::uint64_t>(*this, context);
  const Reader x = context.reader(0);
  if (is_float(dtype)) return find_with(*this, context, [&](auto at) { return x.real(at); });
  find_with(*this, context, [&](auto at) { return x.integer(at); });
}

void Accumulate::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const bool takes_integers = function != Reduce::Function::kLogSumExp && !x.is_quantized();
  context.support(is_float(x.dtype()) || (is_integer(x.dtype()) && takes_integers),
                  "it is not implemented for this type");
  context.require(axis >= 0 && axis < x.rank(), "axis {} is outside the operand", axis);
  context.add_output(x);
}

void Accumulate::reference(EvalContext& context) const {
  const AxisSplit split(context.input(0).shape(), axis);
  const DType dtype = context.encoding(0).dtype;
  const Reader x = context.reader(0);
  Writer y = context.writer();
  for (std::int64_t line = 0; line < split.outer * split.inner; ++line) {
    const std::int64_t first = line / split.inner * split.length * split.inner + line % split.inner;
    Fold fold(function, dtype, !is_float(dtype));
    for (std::int64_t k = 0; k < split.length; ++k) {
      const std::int64_t at = first + (reverse ? split.length - 1 - k : k) * split.inner;
      if (exclusive) fold.write(y, at);
      fold.add(x, at);
      if (!exclusive) fold.write(y, at);
      context.poll();
    }
  }
}

void Bucketize::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& boundaries = context.input(1);
  context.require(x.dtype() != DType::kString && is_float(boundaries.dtype()),
                  "it takes numbers, and boundaries that are floats");
  const bool has_rows =
      boundaries.rank() == 2 && x.rank() == 2 && !provably_differ(x.shape[0], boundaries.shape[0]);
  context.require(boundaries.rank() == 1 || has_rows, "the boundaries do not fit the operand");
  context.add_output({Encoding{DType::kInt64}, x.shape});
}

void Bucketize::reference(EvalContext& context) const {
  const Reader x = context.reader(0);
  const Reader boundaries = context.reader(1);
  const Shape& shape = context.input(1).shape();
  const std::int64_t row_size = shape.size() == 1 ? x.size() : context.input(0).shape()[1];
  Writer y(context.output());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const std::int64_t first = i / row_size * shape.back();
    std::int64_t low = 0;
    for (std::int64_t high = shape.back(); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (x.real(i) < boundaries.real(first + middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
      context.poll();
    }
    y.set_integer(i, low);
    context.poll();
  }
}

}  // namespace sanderling::ops
