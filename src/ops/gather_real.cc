#include "ops/gather_real.h"

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {

void GatherReal::infer(InferContext& context) const {
  const Type& table = context.input(0);
  const Type& indices = context.input(1);
  context.require(table.is_quantized(), "the table is not quantised");
  context.require(gather.axis >= 0 && gather.axis < table.rank(), "axis {} is outside the table",
                  gather.axis);
  context.require(is_integer(indices.dtype()), "the indices are not integers");
  Dims shape = table.shape;
  shape.insert(shape.erase(shape.begin() + gather.axis), indices.shape.begin(),
               indices.shape.end());
  context.add_output({Encoding(), std::move(shape)});
}

void GatherReal::reference(EvalContext& context) const {
  const AxisSplit split(context.input(0).shape(), gather.axis);
  const Reader table = context.reader(0);
  const Reader indices = context.reader(1);
  auto next = context.output().mutable_values<float>().begin();
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::int64_t i = 0; i < indices.size(); ++i) {
      const std::int64_t row =
          outer * split.length + resolve_index(indices.integer(i), split.length, gather.bounds);
      for (std::int64_t k = 0; k < split.inner; ++k) {
        *next++ = static_cast<float>(table.real(row * split.inner + k));
        context.poll();
      }
    }
  }
}

}  // namespace sanderling::ops
