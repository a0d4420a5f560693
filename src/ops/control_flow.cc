#include "ops/control_flow.h"

#include "graph/evaluate.h"
#include "graph/host.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

bool may_match(const Type& a, const Type& b) {
  if (a.kind != b.kind) return false;
  return !a.has_rank || !b.has_rank || (a.encoding == b.encoding && may_be_equal(a.shape, b.shape));
}

bool may_be_condition(const Type& type) {
  if (type.kind != ValueKind::kTensor) return false;
  return !type.has_rank ||
         (type.dtype() == DType::kBool && !provably_differ(product(type.shape), 1));
}

/// Checks that the operands from `first` on suit the region's inputs.
void check_arguments(const InferContext& context, int first, const Graph& region) {
  context.require(context.input_count() - first == std::ssize(region.inputs),
                  "a region takes {} inputs", region.inputs.size());
  for (int i = first; i < context.input_count(); ++i) {
    context.require(may_match(context.fact(i).type, region.inputs[i - first]->type()),
                    "operand {} does not suit the region's input", i);
  }
}

bool is_true(const Tensor& condition) {
  if (condition.size() != 1) {
    fail(ErrorCode::kWrongShape, "a condition has shape {}", to_string(condition.shape()));
  }
  return Reader(condition).integer(0) != 0;
}

void set_outputs(EvalContext& context, std::span<const Tensor> tensors) {
  for (int i = 0; i < std::ssize(tensors); ++i) context.set_output(i, tensors[i]);
}

}  // namespace

Type covering_type(const Type& a, const Type& b) {
  if (!a.has_rank || !b.has_rank || a.rank() != b.rank()) {
    return {(a.has_rank ? a : b).encoding, {}, a.kind, /*has_rank=*/false};
  }
  Type type = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!a.shape[axis].is_constant() || a.shape[axis] != b.shape[axis]) {
      type.shape[axis] = Dim::unknown();
    }
  }
  return type;
}

void If::infer(InferContext& context) const {
  context.require(may_be_condition(context.fact(0).type), "the condition must be one bool");
  const Graph& first = context.region(0);
  const Graph& second = context.region(1);
  check_arguments(context, 1, first);
  check_arguments(context, 1, second);
  context.require(first.outputs.size() == second.outputs.size(),
                  "the branches have different numbers of outputs");
  for (std::size_t i = 0; i < first.outputs.size(); ++i) {
    const Type& a = first.outputs[i]->type();
    const Type& b = second.outputs[i]->type();
    context.require(a.kind == b.kind && (!a.has_rank || !b.has_rank || a.encoding == b.encoding),
                    "the branches' types differ");
    context.add_output(covering_type(a, b));
  }
}

void If::reference(EvalContext& context) const {
  const int branch = is_true(context.input(0)) ? 0 : 1;
  set_outputs(context, context.host().run_region(branch, context.inputs().subspan(1)));
}

void Loop::infer(InferContext& context) const {
  const Graph& condition = context.region(0);
  const Graph& body = context.region(1);
  check_arguments(context, 0, condition);
  check_arguments(context, 0, body);
  context.require(condition.outputs.size() == 1 && may_be_condition(condition.outputs[0]->type()),
                  "the condition must give one bool");
  context.require(body.outputs.size() == body.inputs.size(), "the body must give the next state");
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    context.require(may_match(body.inputs[i]->type(), body.outputs[i]->type()),
                    "the body changes the type or the fixed shape of state {}", i);
    context.add_output(covering_type(body.inputs[i]->type(), body.outputs[i]->type()));
  }
}

void Loop::reference(EvalContext& context) const {
  Host& host = context.host();
  std::span<const Tensor> state = context.inputs();
  while (is_true(host.run_region(0, state)[0])) state = host.run_region(1, state);
  set_outputs(context, state);
}

void SoleElement::infer(InferContext& context) const {
  context.require(context.fact(0).type.kind == ValueKind::kTensor, "operand 0 is not a tensor");
  context.add_output({{dtype}, {}});
}

void SoleElement::reference(EvalContext& context) const {
  const Tensor& x = context.input(0);
  if (x.size() != 1)
    fail(ErrorCode::kWrongShape, "shape {} is not that of one element", to_string(x.shape()));
  context.set_output(0, reshaped(x, {}));
}

void Deferred::infer(InferContext& context) const {
  for (const Type& result : results) context.add_output(covering_type(result, result));
}

void Deferred::reference(EvalContext& context) const {
  set_outputs(context, context.host().run_deferred(context.inputs()));
}

}  // namespace sanderling::ops
