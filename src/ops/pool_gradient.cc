#include "ops/pool_gradient.h"

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {

void PoolGradient::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& gradient = context.input(1);
  context.require(x.rank() == 4 && is_float(x.dtype()) && gradient.dtype() == x.dtype(),
                  "the operands must be images of one float type");
  const Dims pooled = {x.shape[0], pool.window.output_size(context, 0, x.shape[1]),
                       pool.window.output_size(context, 1, x.shape[2]), x.shape[3]};
  context.require(may_be_equal(gradient.shape, pooled), "the gradient must have shape {}",
                  to_string(pooled));
  context.add_output(x);
}

void PoolGradient::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const Integers strides = strides_of(shape);
  const WindowAxis rows = pool.window.resolve(0, shape[1]);
  const WindowAxis columns = pool.window.resolve(1, shape[2]);
  const Reader x = context.reader(0);
  const Reader gradient = context.reader(1);
  const Reader sums(context.output());
  Writer y = context.writer();
  for (std::int64_t i = 0; i < y.size(); ++i, context.poll()) y.set_real(i, 0);

  IndexWalk index(context.input(1).shape());
  const auto for_each_cell = [&](const auto& visit) {
    const WindowAxis::Taps down = rows.taps_within(index[1], 0, shape[1]);
    const WindowAxis::Taps across = columns.taps_within(index[2], 0, shape[2]);
    for (std::int64_t row = down.first; row < down.end; ++row) {
      for (std::int64_t column = across.first; column < across.end; ++column, context.poll()) {
        visit(index[0] * strides[0] + rows.position(index[1], row) * strides[1] +
              columns.position(index[2], column) * strides[2] + index[3]);
      }
    }
  };
  const auto add = [&](std::int64_t place, double part) {
    y.set_real(place, sums.real(place) + part);
  };
  for (std::int64_t i = 0; i < gradient.size(); ++i, index.next(), context.poll()) {
    if (pool.function == Pool::Function::kMaximum) {
      std::int64_t best = -1;
      for_each_cell([&](std::int64_t place) {
        if (best < 0 || x.real(place) > x.real(best)) best = place;
      });
      if (best >= 0) add(best, gradient.real(i));
    } else {
      const auto count = static_cast<double>(pool.divisor(rows, index[1], shape[1]) *
                                             pool.divisor(columns, index[2], shape[2]));
      for_each_cell([&](std::int64_t place) { add(place, gradient.real(i) / count); });
    }
  }
}

}  // namespace sanderling::ops
