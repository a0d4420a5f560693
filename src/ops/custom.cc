#include "ops/custom.h"

#include <algorithm>

#include "base/host_call.h"
#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

std::vector<TensorType> apply_shape_rule(const CustomNode& custom,
                                         std::span<const TensorType> inputs) {
  const auto apply = [&] {
    try {
      const HostCall call;
      std::vector<TensorType> outputs = custom.implementation.shape_rule(custom.node, inputs);
      for (const TensorType& output : outputs) byte_count(output.dtype, output.shape);
      return outputs;
    } catch (...) {
      rethrow_as_operator_failure();
    }
  };
  return with_context(apply, [] { return "its shape rule"; });
}

}  // namespace

void rethrow_as_operator_failure() {
  if (!std::current_exception()) throw;  // Not an exception: the host is ending this thread.
  try {
    throw;
  } catch (const std::exception& error) {
    fail(ErrorCode::kOperatorFailed, "{}", error.what());
  } catch (...) {
    fail(ErrorCode::kOperatorFailed, "it threw something other than a std::exception");
  }
}

std::vector<Type> Custom::probe(const CustomNode& custom, std::span<Value* const> operands) {
  std::vector<TensorType> inputs;
  bool is_exact = true;
  for (const Value* operand : operands) {
    TensorType& input = inputs.emplace_back(TensorType{.shape = {0}});
    if (!operand) continue;
    input = {operand->dtype(), to_shape(operand->shape())};
    is_exact = is_exact && all_constant(operand->shape());
    std::ranges::replace(input.shape, -1, 1);
  }
  std::vector<Type> results;
  try {
    for (const auto& [dtype, shape] : apply_shape_rule(custom, inputs)) {
      results.push_back({{dtype}, is_exact ? to_dims(shape) : unknown_dims(shape.size())});
    }
  } catch (const Error& error) {
    if (is_exact) throw;
    throw NeedsRunTime(error.what());
  }
  return results;
}

void Custom::infer(InferContext& context) const {
  for (int i = 0; i < context.input_count(); ++i) {
    if (context.has_input(i)) context.input(i);
  }
  for (const Type& result : results) context.add_output(result);
}

void Custom::reference(EvalContext& context) const {
  std::vector<TensorType> inputs;
  for (const Tensor& input : context.inputs()) inputs.push_back({input.dtype(), input.shape()});
  const std::vector<TensorType> types = apply_shape_rule(*custom, inputs);
  if (types.size() != results.size()) {
    fail(ErrorCode::kOperatorFailed, "its shape rule gave {} outputs, but {} at load", types.size(),
         results.size());
  }
  const std::vector<Tensor> outputs =
      context.host().effects().call(custom, context.inputs(), types, context.stop());
  for (int i = 0; i < std::ssize(outputs); ++i) context.set_output(i, outputs[i]);
}

}  // namespace sanderling::ops
