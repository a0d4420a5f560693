#include "ops/reduce.h"

#include <algorithm>
#include <bitset>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/contents.h"
#include "ops/fold.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using enum Reduce::Function;

bool can_reduce(Reduce::Function function, const Type& x) {
  if (is_float(x.dtype()) || x.is_quantized()) return true;
  if (is_integer(x.dtype())) return function != kLogSumExp;
  return x.dtype() == DType::kBool && (function == kMaximum || function == kMinimum);
}

/// Exporters count elements by the product of a shape.
std::optional<Dims> product_of_sizes(Reduce::Function function, const Fact& x, const Dims& result) {
  if (function != kProduct || !x.contents || product(result) != 1) return std::nullopt;
  if (all_constant(*x.contents)) return std::nullopt;  // The reference wraps around.
  const bool has_sentinel = std::ranges::any_of(*x.contents, is_sentinel);
  return Dims{has_sentinel ? Dim::unknown() : product(*x.contents)};
}

/// A tensor's elements as the groups that each give one result.
struct ReducedGroups {
  ReducedGroups(const Shape& shape, const Reader& axes) {
    const int rank = static_cast<int>(shape.size());
    std::bitset<kMaxRank> reduced;
    for (std::int64_t i = 0; i < axes.size(); ++i) reduced.set(resolve_axis(axes.integer(i), rank));
    std::int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      (reduced[axis] ? members : starts).add_outer_axis(shape[axis], stride);
      if (reduced[axis]) size *= shape[axis];
      stride *= shape[axis];
    }
  }

  StridedWalk starts;
  StridedWalk members;  ///< From the start of a group.
  std::int64_t size = 1;
};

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
  context.support(can_reduce(function, x), "this reduction is not implemented for {}",
                  to_string(x.dtype()));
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
  std::optional<Dims> contents = product_of_sizes(function, context.fact(0), shape);
  context.add_output({result, std::move(shape)}, std::move(contents));
}

void Reduce::reference(EvalContext& context) const {
  const Encoding& encoding = context.encoding(0);
  ReducedGroups groups(context.input(0).shape(), context.reader(1));
  const Reader x = context.reader(0);
  Writer y = context.writer();
  const bool is_quantized_mean = encoding.quantization && function == kMean;
  const bool is_exact = is_quantized_mean || (!encoding.quantization && !is_float(encoding.dtype));
  const Fold empty(function, encoding.dtype, is_exact);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    Fold fold = empty;
    const std::int64_t first = groups.starts.next();
    for (std::int64_t k = 0; k < groups.size; ++k) {
      fold.add(x, first + groups.members.next());
      context.poll();
    }
    if (is_quantized_mean) {
      y.set_steps(i,
                  quantized_mean(static_cast<float>(fold.integer), static_cast<float>(groups.size),
                                 encoding.scale(), context.result_encoding().scale()));
    } else if (function != kMean) {
      fold.write(y, i);
    } else if (is_exact) {
      const Binary divide = {Binary::Function::kDivide};
      y.set_integer(i, divide.apply_to_integers(
                           fold.integer, std::max<std::int64_t>(groups.size, 1), encoding.dtype));
    } else {
      y.set_real(i, fold.real / static_cast<double>(groups.size));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
