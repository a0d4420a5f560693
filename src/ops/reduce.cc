#include "ops/reduce.h"

#include <limits>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using enum Reduce::Function;

/// A reduction as a binary function, and the value that leaves its other operand unchanged.
struct Fold {
  Binary combine;
  double real_start;
  std::int64_t integer_start;
};

Fold fold_of(Reduce::Function function, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const IntegerRange range = integer_range(dtype);
  if (function == kProduct) return {{Binary::Function::kMultiply}, 1, 1};
  if (function == kMaximum) return {{Binary::Function::kMaximum}, -kInfinity, range.lowest};
  if (function == kMinimum) return {{Binary::Function::kMinimum}, kInfinity, range.highest};
  return {{Binary::Function::kAdd}, 0, 0};
}

}  // namespace

std::vector<bool> Reduce::reduced_axes(std::span<const std::int64_t> axes, int rank) {
  std::vector<bool> reduced(rank);
  for (const std::int64_t axis : axes) reduced[resolve_axis(axis, rank)] = true;
  return reduced;
}

void Reduce::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Dims axes = context.list(1);
  const Encoding& encoding = context.movable_encoding(0);
  const Encoding result = context.result_encoding();
  context.support(is_float(x.dtype()) || (is_integer(x.dtype()) && x.dtype() != DType::kUInt64),
                  "reduction is not implemented for {}", to_string(x.dtype()));
  context.require(x.is_quantized() ? result.is_per_tensor() : result == encoding,
                  "the result's type does not suit the operand's");
  if (!all_constant(axes)) {
    context.support(keep_dims || std::ssize(axes) <= x.rank(), "there are more axes than the rank");
    return context.add_output({result, unknown_dims(x.rank() - (keep_dims ? 0 : axes.size()))});
  }
  const std::vector<bool> reduced = reduced_axes(to_shape(axes), x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || keep_dims) shape.push_back(reduced[axis] ? 1 : x.shape[axis]);
  }
  context.add_output({result, std::move(shape)});
}

void Reduce::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const Encoding& encoding = context.encoding(0);
  const int rank = static_cast<int>(shape.size());
  const std::vector<bool> reduced = reduced_axes(context.reader(1).integers(), rank);
  Shape kept_shape = shape;
  Shape reduced_shape = shape;
  for (int axis = 0; axis < rank; ++axis) (reduced[axis] ? kept_shape : reduced_shape)[axis] = 1;
  const std::int64_t count = element_count(reduced_shape);
  const Integers strides = strides_of(shape);

  const Reader x = context.reader(0);
  Writer y = context.writer();
  const Fold fold = fold_of(function, encoding.dtype);
  const bool is_quantized_mean = encoding.quantization && function == kMean;
  const bool is_exact = is_quantized_mean || (!encoding.quantization && !is_float(encoding.dtype));
  IndexWalk outer(kept_shape);
  IndexWalk inner(reduced_shape);
  for (std::int64_t i = 0; i < y.size(); ++i, outer.next()) {
    double real = fold.real_start;
    std::int64_t integer = fold.integer_start;
    const std::int64_t first = outer.offset(strides);
    for (std::int64_t k = 0; k < count; ++k, inner.next()) {
      const std::int64_t at = first + inner.offset(strides);
      if (is_exact) integer = fold.combine.apply_to_integers(integer, x.centered(at));
      if (!is_exact) real = fold.combine.apply(real, x.real(at));
      context.poll();
    }
    if (is_quantized_mean) {
      y.set_steps(i, quantized_mean(static_cast<float>(integer), static_cast<float>(count),
                                    encoding.scale(), context.result_encoding().scale()));
    } else if (is_exact) {
      y.set_integer(i, function == kMean && count > 0 ? integer / count : integer);
    } else {
      y.set_real(i, function == kMean ? real / static_cast<double>(count) : real);
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
