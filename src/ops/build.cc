#include "ops/build.h"

#include "base/error.h"
#include "base/limits.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/shape.h"

namespace sanderling::ops {

Value* integers(Builder& builder, const Integers& values) {
  return builder.constant(make_tensor(values, {std::ssize(values)}));
}

Value* scalar(Builder& builder, double value, const Encoding& encoding) {
  Tensor tensor(encoding.dtype, {});
  ensure(!encoding.quantization || encoding.is_per_tensor(), "a scalar has one scale");
  Writer(tensor, encoding.quantization.get()).set_real(0, value);
  return builder.constant(std::move(tensor), encoding.quantization);
}

Dims axis_sizes(const Value* x) {
  Dims sizes = x->shape();
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (!sizes[axis].is_constant()) sizes[axis] = Dim::symbol(axis);
  }
  return sizes;
}

Value* sizes(Builder& builder, Value* x, Dims expressions) {
  if (all_constant(expressions)) return integers(builder, to_shape(expressions));
  const Shape shape = {std::ssize(expressions)};
  return builder.add_glue(ShapeOf{std::move(expressions), shape}, {x});
}

Value* reshape(Builder& builder, Value* x, Dims expressions) {
  return builder.add(Reshape{}, {x, sizes(builder, x, std::move(expressions))});
}

Value* squeeze(Builder& builder, Value* x, const Integers& axes) {
  const std::vector<bool> removed = Reduce::reduced_axes(axes, x->rank());
  const Dims before = axis_sizes(x);
  Dims after;
  for (int axis = 0; axis < x->rank(); ++axis) {
    if (!removed[axis]) after.push_back(before[axis]);
    if (removed[axis] && provably_differ(before[axis], 1)) {
      fail(ErrorCode::kWrongShape, "cannot squeeze axis {} of {}", axis, to_string(x->type()));
    }
  }
  return reshape(builder, x, std::move(after));
}

Value* unsqueeze(Builder& builder, Value* x, const Integers& axes) {
  if (x->rank() + std::ssize(axes) > kMaxRank) {
    fail(ErrorCode::kLimitExceeded, "the result's rank is above the limit of {}", kMaxRank);
  }
  const std::vector<bool> added =
      Reduce::reduced_axes(axes, x->rank() + static_cast<int>(axes.size()));
  Dims shape = axis_sizes(x);
  for (std::size_t axis = 0; axis < added.size(); ++axis) {
    if (added[axis]) shape.insert(shape.begin() + std::min(axis, shape.size()), 1);
  }
  if (shape.size() != added.size()) fail(ErrorCode::kWrongShape, "an axis is added twice");
  return reshape(builder, x, std::move(shape));
}

Value* slice(Builder& builder, Value* x, int axis, const Dim& start, const Dim& end) {
  return builder.add(Slice{}, {x, sizes(builder, x, {start}), sizes(builder, x, {end}),
                               integers(builder, {axis}), integers(builder, {1})});
}

Value* change_layout(Builder& builder, Value* x, const Permutation& permutation) {
  return builder.add_glue(Transpose{permutation}, {x});
}

Value* reinterpret(Builder& builder, Value* x, std::shared_ptr<const Quantization> quantization) {
  if (x->encoding() == Encoding{x->dtype(), quantization}) return x;
  if (x->constant() && !x->producer)
    return builder.constant(*x->constant(), std::move(quantization));
  return builder.add_glue(Reinterpret{std::move(quantization)}, {x});
}

Value* quantize(Builder& builder, Value* x, const Encoding& encoding) {
  return x->encoding() == encoding ? x : builder.add(Quantize{}, {x}, encoding);
}

Value* clamp(Builder& builder, Value* x, float lowest, float highest) {
  return builder.add(Unary{Unary::Function::kClamp, lowest, highest}, {x});
}

Value* binary(Builder& builder, Binary::Function function, Value* a, Value* b) {
  return builder.add(Binary{function}, {a, b});
}

}  // namespace sanderling::ops
