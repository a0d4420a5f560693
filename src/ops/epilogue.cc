#include "ops/epilogue.h"

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

void infer_epilogue(InferContext& context, const Epilogue& epilogue, Type product) {
  for (const EpilogueStep& step : epilogue) {
    ensure(step.result.dtype == product.dtype(), "an epilogue keeps one dtype");
    product.encoding = step.result;
    if (const auto* add = std::get_if<AddOperand>(&step.operation)) {
      context.require(may_be_equal(context.input(add->input).shape, product.shape),
                      "the added operand's shape is not the result's");
    }
  }
  context.add_output(std::move(product));
}

void apply_epilogue(EvalContext& context, const Epilogue& epilogue) {
  const Encoding* encoding = &context.result_encoding();
  for (const EpilogueStep& step : epilogue) {
    const Reader before(context.output(), encoding->quantization.get());
    Writer after(context.output(), step.result.quantization.get());
    const auto* unary = std::get_if<Unary>(&step.operation);
    const Reader addend =
        unary ? before : context.reader(std::get<AddOperand>(step.operation).input);
    for (std::int64_t i = 0; i < after.size(); ++i) {
      after.set_real(i, unary ? unary->apply(before.real(i)) : before.real(i) + addend.real(i));
      context.poll();
    }
    encoding = &step.result;
  }
}

}  // namespace sanderling::ops
