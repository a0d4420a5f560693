#include "ops/shape.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/movement.h"

namespace sanderling::ops {
namespace {

Dims substitute(const Dims& expressions, const Dims& symbols) {
  Dims values;
  for (const Dim& expression : expressions) values.push_back(expression.substitute(symbols));
  return values;
}

/// What a size that is not constant comes to. It might be -1 or, where that copies, 0.
Dim symbolic_size(const Dim& size, const Dims& input) {
  const bool is_real_size = size.is_non_negative() || std::ranges::count(input, size) > 0;
  return is_real_size ? size : Dim::unknown();
}

}  // namespace

void ShapeOf::infer(InferContext& context) const {
  Dims symbols;
  for (int i = 0; i < context.input_count(); ++i) {
    const Dims& operand = context.input(i).shape;
    symbols.insert(symbols.end(), operand.begin(), operand.end());
  }
  context.require(dtype == DType::kInt32 || dtype == DType::kInt64, "sizes must be int32 or int64");
  context.require(std::ssize(expressions) <= kSmallTensor, "there are too many sizes");
  ensure(element_count(shape) == std::ssize(expressions), "the expressions fill the result");
  context.add_output({{dtype}, to_dims(shape)}, substitute(expressions, symbols));
}

void ShapeOf::reference(EvalContext& context) const {
  Dims symbols;
  for (int i = 0; i < context.input_count(); ++i) {
    const Shape& operand = context.input(i).shape();
    symbols.insert(symbols.end(), operand.begin(), operand.end());
  }
  const Dims values = substitute(expressions, symbols);
  Writer y(context.output());
  for (std::int64_t i = 0; i < y.size(); ++i) y.set_integer(i, values[i].value());
}

void Reshape::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Dims requested = context.list(1);
  const auto require = [&](bool condition) {
    if (!condition) context.require(false, "cannot reshape to {}", to_string(requested));
  };
  Dims shape = requested;
  std::optional<int> open_axis;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    if (!size.is_constant()) {
      size = symbolic_size(size, x.shape);
    } else if (size == 0 && zero_copies) {
      require(axis < x.rank());
      size = x.shape[axis];
    } else if (size.value() < 0) {
      require(size == -1 && !open_axis);
      open_axis = axis;
      size = 1;
    }
  }
  const Dim count = product(x.shape);
  if (open_axis) {
    const Dim others = product(shape);
    require(others != 0);
    shape[*open_axis] = floor_divide(count, others);
  }
  require(!provably_differ(product(shape), count));
  context.add_output({context.movable_encoding(0), std::move(shape)}, context.fact(0).contents);
}

void Reshape::reference(EvalContext& context) const {
  const auto count = static_cast<std::int64_t>(context.output().size());
  copy_polling(context, context.input(0), 0, 0, count);
}

}  // namespace sanderling::ops
