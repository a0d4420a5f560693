#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/elementwise.h"

namespace sanderling::ops {

void Cast::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(!x.is_quantized(), "the operand is quantised");
  context.support(x.dtype() != DType::kString && to != DType::kString, "strings cannot be cast");
  context.add_output({{to}, x.shape}, context.fact(0).contents);
}

void Cast::reference(EvalContext& context) const {
  const Reader x = context.reader(0);
  Writer y(context.output());
  const bool between_integers = !is_float(context.encoding(0).dtype) && !is_float(to);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (between_integers) {
      y.set_integer(i, x.integer(i));
    } else {
      y.set_real(i, x.real(i));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
