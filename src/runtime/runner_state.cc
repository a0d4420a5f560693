#include "runtime/runner_state.h"

#include <algorithm>

#include "runtime/observe/observation.h"
#include "runtime/plan_report.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

bool starts_with_known_sizes(const Program& program, std::span<const Fact> facts) {
  if (program.instructions.empty()) return false;
  const Node& first = *program.instructions.front().node;
  const auto is_sized = [&](const Value* output) {
    return all_constant(facts[output->id].type.shape);
  };
  return !first.op.allocates_outputs() && std::ranges::all_of(first.outputs, is_sized);
}

}  // namespace

Runner::State::State(std::shared_ptr<Session::State> session_state, std::size_t signature_index)
    : session(std::move(session_state)),
      index(signature_index),
      signature(session->model->signatures[index]),
      outputs(signature.outputs.size()),
      destinations(signature.outputs.size()),
      arguments_(signature.inputs.size()) {
  for (const TensorInfo& input : signature.inputs) inputs.push_back({input.example_shape});
}

void Runner::State::check_given(std::size_t input, const TensorView& tensor) const {
  check_input_type(signature.inputs[input], tensor.dtype());
  if (tensor.shape() != inputs[input].shape)
    check_input_shape(signature.inputs[input], tensor.shape());
}

void Runner::State::set_shape(std::size_t input, const Shape& shape) {
  if (inputs[input].shape == shape) return;
  inputs[input].shape = shape;
  inputs[input].is_given = false;
  forget_outputs();
  for (Output& output : outputs) output.shape.reset();
}

void Runner::State::give(std::size_t input, const TensorView& tensor) {
  Tensor& given = inputs[input].given;
  point(given, tensor.dtype(), tensor.shape(), tensor.bytes().data(), nullptr);
  set_shape(input, given.shape());  // Last, since `tensor` may be one of the outputs.
  inputs[input].is_given = true;
}

void Runner::State::forget_outputs() {
  has_outputs = false;
  for (Output& output : outputs) clear(output.value);
  for (NamedTensor& entry : returned.tensors_) clear(entry.tensor);
}

void Runner::State::allocate() {
  std::vector<Shape> shapes;
  std::vector<Tensor> placeholders(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    shapes.push_back(inputs[i].shape);
    point(placeholders[i], signature.inputs[i].dtype, shapes[i], nullptr, nullptr);
  }
  session->initialize(Stop());
  Executor& executor = session->executor(index, placeholders, Stop());
  const Program& program = executor.program();
  const std::vector<Fact> facts = infer_program(program, shapes);
  if (starts_with_known_sizes(program, facts)) executor.prepare(placeholders, destinations);
  for (std::size_t i = 0; i < outputs.size() && !has_outputs; ++i) {
    const Type& type = facts[program.graph->outputs[i]->id].type;
    if (type.has_rank) outputs[i].shape = to_shape(type.shape);
  }
}

std::vector<NamedTensor> Runner::State::invoke(const Inputs& passed, const RunOptions& options,
                                               const Stop& stop) {
  std::vector<NamedTensor> captured;
  try {
    gather_arguments(passed, stop);
    forget_outputs();  // Their memory serves again, unless the caller has kept it.
    Observation observation(*session, signature, options, stop);
    session->run(index, arguments_, destinations, stop, [&](std::span<Tensor> results) {
      for (std::size_t i = 0; i < results.size(); ++i) collect(i, results[i], stop);
      captured = observation.finish(signature, options.sink,
                                    [this](const std::string& name) -> const Tensor& {
                                      return outputs[output_index(signature, name)].value;
                                    });
      return true;
    });
    observation.commit();
  } catch (...) {
    forget_outputs();
    std::ranges::for_each(arguments_, clear);
    throw;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (passed.contains(signature.inputs[i].name)) {
      inputs[i].shape = arguments_[i].shape();
      inputs[i].is_given = false;
    }
    clear(arguments_[i]);
  }
  has_outputs = true;
  return captured;
}

void Runner::State::gather_arguments(const Inputs& passed, const Stop& stop) {
  for (const auto& [name, tensor] : passed) check_given(input_index(signature, name), tensor);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto found = passed.find(signature.inputs[i].name);
    if (found == passed.end() && !inputs[i].is_given) fail_as_missing(signature.inputs[i]);
    const TensorView& tensor = found == passed.end() ? inputs[i].given : found->second;
    if (is_aligned(tensor.dtype(), tensor.bytes().data()) && !is_written_by_a_run(tensor.bytes())) {
      point(arguments_[i], tensor.dtype(), tensor.shape(), tensor.bytes().data(), nullptr);
    } else {
      inputs[i].copies.take(arguments_[i], tensor.dtype(), tensor.shape());
      copy_tensor(tensor, arguments_[i], stop);
    }
  }
}

/// State that is passed from an output back to an input lies in such memory.
bool Runner::State::is_written_by_a_run(std::span<const std::byte> bytes) const {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (overlap(bytes, destinations[i]) || overlap(bytes, outputs[i].value.bytes())) return true;
  }
  return false;
}

void Runner::State::collect(std::size_t output, const Tensor& result, const Stop& stop) {
  Output& port = outputs[output];
  const std::span<std::byte> destination = destinations[output];
  if (port.is_bound) {
    if (result.dtype() == DType::kString || destination.size() < result.bytes().size()) {
      fail(ErrorCode::kWrongByteCount, "output '{}' is {}{} and needs {} bytes, but {} are bound",
           signature.outputs[output].name, to_string(result.dtype()), to_string(result.shape()),
           result.bytes().size(), destination.size());
    }
    point(port.value, result.dtype(), result.shape(), destination.data(), nullptr);
  } else if (result.owner()) {
    port.value = result;
  } else {
    port.copies.take(port.value, result.dtype(), result.shape());
  }
  if (port.value.bytes().data() != result.bytes().data()) copy_tensor(result, port.value, stop);
  port.shape = result.shape();
}

}  // namespace sanderling
