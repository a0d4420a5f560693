#include <algorithm>
#include <numeric>

#include "runtime/observe/observation.h"
#include "runtime/session_state.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

std::vector<Tensor> ordered_inputs(const Signature& signature, const Inputs& inputs,
                                   const Stop& stop) {
  const auto is_given = [&](const TensorInfo& info) { return inputs.contains(info.name); };
  if (std::ranges::count_if(signature.inputs, is_given) < std::ssize(inputs)) {
    for (const auto& [name, tensor] : inputs) input_index(signature, name);
  }
  std::vector<Tensor> tensors;
  for (const TensorInfo& info : signature.inputs) {
    if (!is_given(info)) fail_as_missing(info);
    const TensorView& given = inputs.at(info.name);
    check_input_type(info, given.dtype());
    check_input_shape(info, given.shape());
    const bool is_usable = is_aligned(given.dtype(), given.bytes().data());
    tensors.push_back(is_usable ? Tensor(given, nullptr) : copy_of(given, stop));
  }
  return tensors;
}

std::vector<std::size_t> wanted_outputs(const Signature& signature, const RunOptions& options) {
  std::vector<std::size_t> indices(options.outputs.empty() ? signature.outputs.size() : 0);
  std::iota(indices.begin(), indices.end(), 0);
  for (const std::string& name : options.outputs) indices.push_back(output_index(signature, name));
  return indices;
}

}  // namespace

const Tensor& Outputs::operator[](std::string_view name) const {
  const auto found = std::ranges::find(tensors_, name, &NamedTensor::name);
  if (found != tensors_.end()) return found->tensor;
  fail(ErrorCode::kUnknownName, "there is no output named '{}'; the outputs are {}", name,
       quote_names(tensors_, &NamedTensor::name));
}

const Tensor& Outputs::operator[](std::size_t index) const {
  if (index < size()) return tensors_[index].tensor;
  fail(ErrorCode::kUnknownName, "there is no output {}; there are {}", index, size());
}

Session Model::session(const SessionOptions& options) const {
  return Session(std::make_shared<Session::State>(state_, options));
}

Session::Session(std::shared_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Session::State& Session::state() const {
  if (!state_) fail(ErrorCode::kInvalidArgument, "this Session has been moved from");
  return *state_;
}

Model Session::model() const { return Model(state().model); }

Outputs Session::run(const Inputs& inputs, const RunOptions& options) {
  State& session = state();
  return session.exclusively([&] {
    const Stop stop(options, "the run");
    const std::size_t index = session.model->signature_index(options.signature);
    const Signature& signature = session.model->signatures[index];
    const std::vector<std::size_t> wanted = wanted_outputs(signature, options);
    std::vector<NamedTensor> outputs;
    const std::vector<Tensor> arguments = ordered_inputs(signature, inputs, stop);
    Observation observation(session, signature, options, stop);
    session.run(index, arguments, {}, stop, [&](std::span<Tensor> results) {
      for (const std::size_t i : wanted) outputs.push_back({signature.outputs[i].name, results[i]});
      std::ranges::for_each(results, clear);
      std::vector<Tensor*> tensors(outputs.size());
      std::ranges::transform(outputs, tensors.begin(), [](auto& each) { return &each.tensor; });
      session.memory.hand_over(tensors, stop);
      const auto find_output = [&](const std::string& name) -> const Tensor& {
        return std::ranges::find(outputs, name, &NamedTensor::name)->tensor;
      };
      for (NamedTensor& captured : observation.finish(signature, options.sink, find_output))
        outputs.push_back(std::move(captured));
      return true;
    });
    observation.commit();
    return Outputs(std::move(outputs));
  });
}

void Session::prewarm(const std::map<std::string, Shape>& shapes, const RunOptions& options) {
  State& session = state();
  session.exclusively([&] {
    const Stop stop(options, "prewarming");
    const std::size_t index = session.model->signature_index(options.signature);
    const Signature& signature = session.model->signatures[index];
    std::vector<Tensor> zeros;
    for (const Shape& shape : input_shapes(signature, shapes)) {
      zeros.emplace_back(signature.inputs[zeros.size()].dtype, shape);
    }
    session.run(index, zeros, {}, stop, [](std::span<Tensor>) { return false; });
  });
}

void Session::trim() {
  state().exclusively([&] { state_->trim(); });
}

void Session::start_profiling() { state().profiler.is_on = true; }
void Session::stop_profiling() { state().profiler.is_on = false; }
void Session::reset_profile() { state().profiler.reset(); }

Profile Session::profile() const {
  Profile profile = state().profiler.report();
  profile.model = state_->model->source.name;
  profile.instruction_set = to_string(state_->model->compiler.instruction_set());
  profile.threads = state_->environment().workers.threads;
  return profile;
}

MemoryUsage Session::memory_usage() const {
  return state().exclusively([&] {
    const MemoryBudget& budget = *state_->memory.budget();
    return MemoryUsage{budget.used(), budget.peak(), state_->memory.arena_bytes(),
                       state_->variables.bytes()};
  });
}

}  // namespace sanderling
