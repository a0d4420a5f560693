#include "formats/decompose.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "formats/deferral.h"
#include "formats/precision.h"
#include "formats/refusals.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::formats {

using BinaryFunction = ops::Binary::Function;

Integers constant_integers(const Value* list, std::string_view role) {
  constexpr std::size_t kLongestList = 1 << 16;
  require(is_integer(list->dtype()), "the {} must be integers, not {}", role,
          to_string(list->type()));
  require(constant_data(list, role).size() <= kLongestList, "the {} are more than {} integers",
          role, kLongestList);
  return Reader(*list->constant()).integers();
}

std::int64_t constant_integer(const Value* scalar, std::string_view role) {
  const Integers values = constant_integers(scalar, role);
  require(values.size() == 1, "the {} must be one integer, not {}", role, values.size());
  return values[0];
}

std::int64_t fixed_size(const Value* x, int axis, std::string_view role) {
  const Dim& size = x->shape()[ops::resolve_axis(axis, x->rank())];
  if (size.is_constant()) return size.value();
  throw NeedsRunTime(fmt::format("{} of dynamic shape {}", role, to_string(x->shape())));
}

void require_rank(const Value* x, int rank, std::string_view role) {
  require(x->rank() == rank, "the {} must have rank {}, not shape {}", role, rank,
          to_string(x->shape()));
}

Integers count_up(std::int64_t first, std::int64_t end) {
  Integers values(std::max<std::int64_t>(end - first, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

Value* named(Builder& builder, Value* x, std::string_view name) {
  if (!x->name.empty()) {
    if (x->constant() != nullptr) {
      x = builder.constant(*x->constant(), x->encoding().quantization);
    } else if (x->fact.contents) {
      x = ops::reshape(builder, x, ops::axis_sizes(x));  // Unlike a transpose, it keeps them.
    } else {
      x = transpose(builder, x, count_up(0, x->rank()));
    }
  }
  x->name = name;
  return x;
}

Value* cast(Builder& builder, Value* x, DType dtype) {
  return x->dtype() == dtype ? x : builder.add(ops::Cast{dtype}, {x});
}

Value* flatten(Builder& builder, Value* x) {
  return x->rank() == 1 ? x : ops::reshape(builder, x, {product(ops::axis_sizes(x))});
}

Value* pick(Builder& builder, Value* first, Value* second, const Integers& indices) {
  Value* both = builder.add(ops::Concat{0}, {flatten(builder, first), flatten(builder, second)});
  return builder.add(ops::Gather{0}, {both, ops::integers(builder, indices)});
}

Value* unary(Builder& builder, ops::Unary::Function function, Value* x) {
  return builder.add(ops::Unary{function}, {x});
}

Value* with_number(Builder& builder, BinaryFunction function, Value* x, double number) {
  return ops::binary(builder, function, x, ops::scalar(builder, number, x->encoding()));
}

Value* combine(Builder& builder, BinaryFunction function, std::span<Value* const> operands) {
  require(!operands.empty(), "it has no input");
  Value* result = operands.front();
  for (Value* next : operands.subspan(1)) result = ops::binary(builder, function, result, next);
  return result;
}

Value* reduce(Builder& builder, ops::Reduce::Function function, Value* x, const Integers& axes) {
  return builder.add(ops::Reduce{function}, {x, ops::integers(builder, axes)});
}

Value* log_softmax(Builder& builder, Value* x, int axis) {
  Value* greatest = reduce(builder, ops::Reduce::Function::kMaximum, x, {axis});
  Value* shifted = ops::binary(builder, BinaryFunction::kSubtract, x, greatest);
  return ops::binary(builder, BinaryFunction::kSubtract, shifted,
                     log_sum_exp_of_shifted(builder, shifted, ops::integers(builder, {axis})));
}

Value* as_matrix(Builder& builder, Value* x, int axis) {
  const Dims sizes = ops::axis_sizes(x);
  const std::span<const Dim> all = sizes;
  return ops::reshape(builder, x, {product(all.first(axis)), product(all.subspan(axis))});
}

Value* squeeze(Builder& builder, Value* x, Integers axes) {
  if (!axes.empty()) return ops::squeeze(builder, x, axes);
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (fixed_size(x, axis, "no axes, with an input") == 1) axes.push_back(axis);
  }
  return ops::squeeze(builder, x, axes);
}

Value* transpose(Builder& builder, Value* x, const Integers& axes) {
  Permutation permutation;
  for (const std::int64_t axis : axes) permutation.push_back(ops::resolve_axis(axis, x->rank()));
  return builder.add(ops::Transpose{permutation}, {x});
}

Value* transpose_matrix(Builder& builder, Value* x) {
  require(x->rank() >= 2, "shape {} is not that of a matrix", to_string(x->shape()));
  Integers axes = count_up(0, x->rank());
  std::reverse(axes.end() - 2, axes.end());
  return transpose(builder, x, axes);
}

std::vector<Value*> split(Builder& builder, Value* x, int axis, const Integers& lengths) {
  const Dim total = ops::axis_sizes(x)[axis];
  Dim rest = total;
  for (const std::int64_t length : lengths) {
    require(length >= -1 && length <= kMaxElements, "a piece has length {}", length);
    rest = rest - std::max<std::int64_t>(length, 0);
  }
  const auto open_count = std::ranges::count(lengths, -1);
  const bool fits = !rest.is_constant() || (open_count == 0 ? rest == 0 : rest.value() >= 0);
  require(open_count <= 1 && fits, "lengths {} do not add up to axis {} of {}", to_string(lengths),
          axis, to_string(x->shape()));
  if (open_count == 0 && !rest.is_constant()) {
    // Slices clamp, so this reshape is what rejects an input of another length during a run.
    Dims shape = ops::axis_sizes(x);
    shape[axis] = std::reduce(lengths.begin(), lengths.end());
    x = ops::reshape(builder, x, shape);
  }

  std::vector<Value*> pieces;
  Dim start = 0;
  for (const std::int64_t length : lengths) {
    const Dim end = start + (length == -1 ? rest : length);
    pieces.push_back(ops::slice(builder, x, axis, start, end));
    start = end;
  }
  return pieces;
}

std::vector<Value*> split_evenly(Builder& builder, Value* x, int axis, std::int64_t count) {
  require(count > 0, "it has no output");
  const Dim length = ceil_divide(ops::axis_sizes(x)[axis], count);
  std::vector<Value*> pieces;
  pieces.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    pieces.push_back(ops::slice(builder, x, axis, length * i, length * (i + 1)));
  }
  return pieces;
}

Value* tile(Builder& builder, Value* x, const Integers& repeats) {
  require(std::ssize(repeats) == x->rank(), "{} repeats do not fit shape {}", repeats.size(),
          to_string(x->shape()));
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] == 1) continue;
    Integers copies(x->rank() + 1, 1);
    copies[axis] = repeats[axis];
    Value* expanded = builder.add(
        ops::Expand{}, {ops::unsqueeze(builder, x, {axis}), ops::integers(builder, copies)});
    Dims merged = ops::axis_sizes(expanded);
    merged[axis] = merged[axis] * merged[axis + 1];
    merged.erase(merged.begin() + axis + 1);
    x = ops::reshape(builder, expanded, merged);
  }
  return x;
}

std::int64_t checked_block_size(std::int64_t size) {
  require(size >= 1 && size <= kMaxWindow, "the block size is {}", size);
  return size;
}

Value* regroup(Builder& builder, Value* x, Dims parts, Permutation permutation, Dims result) {
  Value* moved = builder.add(ops::Transpose{std::move(permutation)},
                             {ops::reshape(builder, x, std::move(parts))});
  return builder.add(ops::Reshape{}, {moved, ops::sizes(builder, x, std::move(result))});
}

}  // namespace sanderling::formats
