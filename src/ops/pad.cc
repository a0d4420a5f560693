#include <algorithm>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::ops {
namespace {

/// The place in [0, length) that a position outside it copies.
std::int64_t fold_position(Pad::Mode mode, std::int64_t position, std::int64_t length) {
  if (mode == Pad::Mode::kEdge || length == 1)
    return std::clamp<std::int64_t>(position, 0, length - 1);
  if (mode == Pad::Mode::kWrap) return resolve_index(position, length, Bounds::kWrap);
  const bool repeats_edge = mode == Pad::Mode::kSymmetric;
  const std::int64_t period = repeats_edge ? 2 * length : 2 * length - 2;
  const std::int64_t phase = (position % period + period) % period;
  if (phase < length) return phase;
  return repeats_edge ? period - 1 - phase : period - phase;
}

Tensor padding_element(EvalContext& context) {
  if (context.has_input(2)) return context.input(2);
  const Encoding& encoding = context.encoding(0);
  Tensor zero(encoding.dtype, {});
  if (encoding.quantization) Writer(zero).set_integer(0, encoding.zero_point());
  return zero;
}

/// The size that is left of an axis once negative pads have cut it.
Dim kept_size(const Dim& size, const Dim& before, const Dim& after) {
  return size + minimum(before, 0) + minimum(after, 0);
}

}  // namespace

std::int64_t Pad::source(std::int64_t position, std::int64_t length, std::int64_t before,
                         std::int64_t after) const {
  const std::int64_t cut = std::max<std::int64_t>(-before, 0);
  const std::int64_t kept = length - cut + std::min<std::int64_t>(after, 0);
  position -= before + cut;
  if (mode != Mode::kConstant) position = fold_position(mode, position, kept);
  return position >= 0 && position < kept ? cut + position : -1;
}

void Pad::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Dims pads = context.list(1);
  context.require(std::ssize(pads) == 2 * x.rank(), "there must be two pads for each axis");
  for (const Dim& pad : pads) {
    context.require(
        !pad.is_constant() || (pad.value() >= -kMaxElements && pad.value() <= kMaxElements),
        "a pad is beyond the limit on sizes");
  }
  if (context.has_input(2)) {
    const Type& element = context.input(2);
    context.require(element.dtype() == x.dtype() && !provably_differ(product(element.shape), 1),
                    "the padding must be one element of the operand's type");
  }
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim& before = pads[axis];
    const Dim& after = pads[x.rank() + axis];
    shape.push_back(x.shape[axis] + before + after);
    const Dim kept = kept_size(x.shape[axis], before, after);
    const bool nothing_to_copy = kept.is_constant() && kept.value() <= 0 && shape.back() != 0;
    context.require(mode == Mode::kConstant || !nothing_to_copy, "axis {} is empty", axis);
  }
  context.add_output({context.movable_encoding(0), std::move(shape)});
}

void Pad::reference(EvalContext& context) const {
  const Tensor& x = context.input(0);
  const std::size_t rank = x.shape().size();
  const Integers strides = strides_of(x.shape());
  const Integers pads = context.reader(1).integers();
  const Tensor padding = padding_element(context);
  IndexWalk index(context.output().shape());
  const std::int64_t count = element_count(context.output().shape());
  for (std::int64_t i = 0; i < count; ++i, index.next()) {
    std::int64_t offset = 0;
    bool inside = true;
    for (std::size_t axis = 0; axis < rank && inside; ++axis) {
      const std::int64_t place =
          source(index[axis], x.shape()[axis], pads[axis], pads[rank + axis]);
      inside = place >= 0;
      if (inside) offset += place * strides[axis];
    }
    copy_polling(context, inside ? x : padding, inside ? offset : 0, i, 1);
  }
}

}  // namespace sanderling::ops
