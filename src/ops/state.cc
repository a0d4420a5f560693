#include "ops/state.h"

#include <map>

#include "graph/evaluate.h"
#include "graph/host.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

void require_tensors(const InferContext& context) {
  for (int i = 0; i < context.input_count(); ++i) {
    context.require(context.fact(i).type.kind == ValueKind::kTensor, "operand {} is not a tensor",
                    i);
  }
}

const std::string& path_of(const EvalContext& context) {
  const Tensor& path = context.input(0);
  if (path.size() != 1) {
    fail(ErrorCode::kWrongShape, "a path must be one string, not shape {}",
         to_string(path.shape()));
  }
  return path.values<std::string>()[0];
}

}  // namespace

void ReadVariable::infer(InferContext& context) const { context.add_output(type); }

void ReadVariable::reference(EvalContext& context) const {
  context.set_output(0, context.host().effects().read_variable(variable));
}

void AssignVariable::infer(InferContext& context) const {
  context.require(context.input_count() == 1, "it takes one value");
  require_tensors(context);
}

void AssignVariable::reference(EvalContext& context) const {
  context.host().effects().assign_variable(variable, context.input(0), context.stop());
}

void SaveTensors::infer(InferContext& context) const {
  context.require(context.input_count() == std::ssize(names) + 1, "there are {} names",
                  names.size());
  require_tensors(context);
}

void SaveTensors::reference(EvalContext& context) const {
  std::vector<NamedTensor> tensors;
  for (int i = 0; i < std::ssize(names); ++i) tensors.push_back({names[i], context.input(i + 1)});
  context.host().effects().save_tensors(path_of(context), tensors, context.stop());
}

void RestoreTensors::infer(InferContext& context) const {
  context.require(context.input_count() == 1 && names.size() == types.size(),
                  "it takes one path, and gives a tensor for each name");
  require_tensors(context);
  for (const Type& type : types) context.add_output(type);
}

void RestoreTensors::reference(EvalContext& context) const {
  const std::string& path = path_of(context);
  std::map<std::string, Tensor> saved;
  for (NamedTensor& entry : context.host().effects().restore_tensors(path, context.stop())) {
    saved[entry.name] = std::move(entry.tensor);
  }
  for (int i = 0; i < std::ssize(names); ++i) {
    const auto found = saved.find(names[i]);
    if (found == saved.end() || found->second.dtype() != types[i].dtype() ||
        !conforms(found->second, types[i])) {
      fail(ErrorCode::kStateMismatch, "'{}' has no tensor '{}' of {}", path, names[i],
           to_string(types[i]));
    }
    context.set_output(i, found->second);
  }
}

}  // namespace sanderling::ops
