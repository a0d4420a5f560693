// Transpose, Expand, Concat and Gather. Slice and Pad have files of their own.
#include "ops/movement.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

bool is_permutation_of_axes(Permutation permutation, int rank) {
  std::ranges::sort(permutation);
  for (int axis = 0; axis < std::ssize(permutation); ++axis) {
    if (permutation[axis] != axis) return false;
  }
  return std::ssize(permutation) == rank;
}

}  // namespace

void copy_polling(EvalContext& context, const TensorView& from, std::int64_t from_position,
                  std::int64_t to_position, std::int64_t count) {
  constexpr std::int64_t kChunk = 8192;
  for (std::int64_t done = 0; done < count; done += kChunk) {
    const std::int64_t chunk = std::min(kChunk, count - done);
    copy_elements(from, from_position + done, context.output(), to_position + done, chunk);
    context.poll(chunk);
  }
}

void copy_view(EvalContext& context, const StridedView& view) {
  IndexWalk index(view.shape);
  const std::int64_t count = element_count(view.shape);
  for (std::int64_t i = 0; i < count; ++i, index.next()) {
    copy_polling(context, context.input(0), view.offset + index.offset(view.strides), i, 1);
  }
}

StridedView Transpose::view(const Shape& input) const {
  return {permute(input, permutation), permute(strides_of(input), permutation)};
}

void Transpose::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_permutation_of_axes(permutation, x.rank()),
                  "the permutation does not name each axis once");
  Encoding encoding = x.encoding;
  if (x.is_quantized() && !encoding.is_per_tensor()) {
    Quantization quantization = *encoding.quantization;
    context.support(quantization.block_size == 0, "the operand is quantised in blocks");
    quantization.axis = inverse(permutation)[quantization.axis];
    encoding = Encoding::quantized(x.dtype(), std::move(quantization));
  }
  context.add_output({encoding, permute(x.shape, permutation)});
}

void Transpose::reference(EvalContext& context) const {
  copy_view(context, view(context.input(0).shape()));
}

StridedView Expand::view(const Shape& input, const Shape& output) {
  return {output, broadcast_strides(input, output.size())};
}

void Expand::infer(InferContext& context) const {
  const Dims sizes = context.list(1);
  context.add_output(
      {context.movable_encoding(0), broadcast_shapes(context, context.input(0).shape, sizes)});
}

void Expand::reference(EvalContext& context) const {
  copy_view(context, view(context.input(0).shape(), context.output().shape()));
}

void Concat::infer(InferContext& context) const {
  Type type = {context.movable_encoding(0), context.input(0).shape};
  context.require(axis >= 0 && axis < type.rank(), "axis {} is outside the operands", axis);
  for (int i = 1; i < context.input_count(); ++i) {
    const Type& part = context.input(i);
    context.require(part.encoding == type.encoding, "the operands' types or quantisations differ");
    context.require(part.rank() == type.rank(), "the operands' ranks differ");
    for (int other = 0; other < type.rank(); ++other) {
      if (other == axis) continue;
      context.require(!provably_differ(part.shape[other], type.shape[other]),
                      "the operands differ along axis {}", other);
      if (part.shape[other].is_constant()) type.shape[other] = part.shape[other];
    }
    type.shape[axis] = type.shape[axis] + part.shape[axis];
  }
  std::optional<Dims> contents;
  const Dim count = product(type.shape);
  if (axis == 0 && count.is_constant() && count.value() <= kSmallTensor) {
    contents.emplace();
    for (int i = 0; i < context.input_count() && contents; ++i) {
      const std::optional<Dims>& part = context.fact(i).contents;
      if (part) contents->insert(contents->end(), part->begin(), part->end());
      if (!part) contents.reset();
    }
  }
  context.add_output(std::move(type), std::move(contents));
}

void Concat::reference(EvalContext& context) const {
  const AxisSplit output(context.output().shape(), axis);
  std::int64_t position = 0;
  for (std::int64_t outer = 0; outer < output.outer; ++outer) {
    for (int i = 0; i < context.input_count(); ++i) {
      const std::int64_t count = context.input(i).shape()[axis] * output.inner;
      copy_polling(context, context.input(i), outer * count, position, count);
      position += count;
    }
  }
}

void Gather::infer(InferContext& context) const {
  const Fact& x = context.fact(0);
  const Fact& indices = context.fact(1);
  ensure(bounds != Bounds::kSkip, "every element that is gathered has a source");
  Dims shape = context.input(0).shape;
  context.require(axis >= 0 && axis < x.type.rank(), "axis {} is outside the operand", axis);
  context.require(is_integer(context.input(1).dtype()), "the indices are not integers");
  shape.insert(shape.erase(shape.begin() + axis), indices.type.shape.begin(),
               indices.type.shape.end());
  std::optional<Dims> contents;
  if (x.contents && x.type.rank() == 1 && indices.contents && all_constant(*indices.contents)) {
    contents.emplace();
    for (const Dim& index : *indices.contents) {
      contents->push_back(
          (*x.contents)[resolve_index(index.value(), std::ssize(*x.contents), bounds)]);
    }
  }
  context.add_output({context.movable_encoding(0), std::move(shape)}, std::move(contents));
}

void Gather::reference(EvalContext& context) const {
  const AxisSplit x(context.input(0).shape(), axis);
  const Reader indices = context.reader(1);
  for (std::int64_t outer = 0; outer < x.outer; ++outer) {
    for (std::int64_t i = 0; i < indices.size(); ++i) {
      const std::int64_t row =
          outer * x.length + resolve_index(indices.integer(i), x.length, bounds);
      copy_polling(context, context.input(0), row * x.inner, (outer * indices.size() + i) * x.inner,
                   x.inner);
    }
  }
}

}  // namespace sanderling::ops
