#include <algorithm>

#include "base/packed_strings.h"
#include "runtime/runner_state.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

std::vector<std::string> names_of(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) names.push_back(tensor.name);
  return names;
}

/// Calls `work` with the Session held, and the index of the named input.
template <typename Work>
decltype(auto) with_input(Runner::State& runner, std::string_view name, const Work& work) {
  return runner.session->exclusively([&] { return work(input_index(runner.signature, name)); });
}

template <typename Work>
decltype(auto) with_output(Runner::State& runner, std::string_view name, const Work& work) {
  return runner.session->exclusively(
      [&]() -> decltype(auto) { return work(output_index(runner.signature, name)); });
}

void copy_in(Runner::State& runner, std::size_t index, const TensorView& tensor) {
  runner.check_given(index, tensor);
  Tensor& own = runner.inputs[index].own;
  const bool fits = own.owner() && own.shape() == tensor.shape();
  if (!fits || overlap(own.bytes(), tensor.bytes())) {
    if (!fits || own.bytes().data() != tensor.bytes().data()) own = Tensor::copy_of(tensor);
  } else {
    copy_tensor(tensor, own, Stop());
  }
  runner.give(index, own);
}

}  // namespace

Runner Session::runner(std::string_view key) {
  const std::size_t index = state().model->signature_index(key);
  return Runner(std::make_unique<Runner::State>(state_, index));
}

Runner::Runner(std::unique_ptr<State> state) : state_(std::move(state)) {}
Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

Runner::State& Runner::state() const {
  if (!state_) fail(ErrorCode::kInvalidArgument, "this Runner has been moved from");
  return *state_;
}

const Signature& Runner::signature() const { return state().signature; }
std::vector<std::string> Runner::input_names() const { return names_of(signature().inputs); }
std::vector<std::string> Runner::output_names() const { return names_of(signature().outputs); }

TensorInfo Runner::input_info(std::string_view name) const {
  return with_input(state(), name, [&](std::size_t index) {
    return with_shape(signature().inputs[index], state_->inputs[index].shape);
  });
}

TensorInfo Runner::output_info(std::string_view name) const {
  return with_output(state(), name, [&](std::size_t index) {
    const TensorInfo& declared = signature().outputs[index];
    const std::optional<Shape>& shape = state_->outputs[index].shape;
    if (shape) return with_shape(declared, *shape);
    const bool is_as_declared =
        std::ranges::equal(signature().inputs, state_->inputs, fits, {}, &State::Input::shape);
    return is_as_declared || !declared.has_rank
               ? declared
               : with_shape(declared, Shape(declared.shape.size(), -1));
  });
}

void Runner::resize(std::string_view name, const Shape& shape, ResizeMode mode) {
  with_input(state(), name, [&](std::size_t index) {
    if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
      fail(ErrorCode::kInvalidResize, "input '{}' cannot have the negative sizes of {}", name,
           to_string(shape));
    }
    if (mode == ResizeMode::kStrict)
      check_input_shape(signature().inputs[index], shape, ErrorCode::kInvalidResize);
    element_count(shape);
    state_->set_shape(index, shape);
  });
}

void Runner::allocate() {
  state().session->exclusively([&] { state_->allocate(); });
}

void Runner::set_input(std::string_view name, const TensorView& tensor) {
  with_input(state(), name, [&](std::size_t index) { copy_in(*state_, index, tensor); });
}

void Runner::set_input(std::string_view name, std::span<const std::byte> bytes) {
  with_input(state(), name, [&](std::size_t index) {
    const DType dtype = signature().inputs[index].dtype;
    State::Input& input = state_->inputs[index];
    const auto copy = [&] {
      if (dtype == DType::kString)
        return copy_in(*state_, index, unpack_strings(bytes, input.shape));
      const std::int64_t required = byte_count(dtype, input.shape);
      if (std::ssize(bytes) != required) {
        fail(ErrorCode::kWrongByteCount, "{}{} needs {} bytes, but {} were given", to_string(dtype),
             to_string(input.shape), required, bytes.size());
      }
      point(input.view, dtype, input.shape, bytes.data(), nullptr);
      copy_in(*state_, index, input.view);
    };
    with_context(copy, [&] { return fmt::format("input '{}'", name); });
  });
}

Tensor Runner::input_buffer(std::string_view name) {
  return with_input(state(), name, [&](std::size_t index) {
    State::Input& input = state_->inputs[index];
    const bool is_current = input.is_given && input.own.owner() &&
                            input.own.shape() == input.shape &&
                            input.own.bytes().data() == input.given.bytes().data();
    if (!is_current) input.own = Tensor(signature().inputs[index].dtype, input.shape);
    state_->give(index, input.own);
    return input.own;
  });
}

void Runner::bind_input(std::string_view name, const TensorView& tensor) {
  with_input(state(), name, [&](std::size_t index) {
    state_->check_given(index, tensor);
    state_->give(index, tensor);
  });
}

void Runner::unbind_input(std::string_view name) {
  with_input(state(), name, [&](std::size_t index) { state_->inputs[index].is_given = false; });
}

void Runner::bind_output(std::string_view name, std::span<std::byte> bytes) {
  with_output(state(), name, [&](std::size_t index) {
    if (signature().outputs[index].dtype == DType::kString) {
      fail(ErrorCode::kWrongType, "output '{}' holds strings, which cannot be bound", name);
    }
    for (std::size_t other = 0; other < state_->outputs.size(); ++other) {
      if (other == index || !overlap(bytes, state_->destinations[other])) continue;
      fail(ErrorCode::kInvalidArgument, "the memory for output '{}' overlaps that bound to '{}'",
           name, signature().outputs[other].name);
    }
    if (state_->outputs[index].is_bound) state_->forget_outputs();
    state_->destinations[index] = bytes;
    state_->outputs[index].is_bound = true;
  });
}

void Runner::unbind_output(std::string_view name) {
  with_output(state(), name, [&](std::size_t index) {
    if (state_->outputs[index].is_bound) state_->forget_outputs();
    state_->destinations[index] = {};
    state_->outputs[index].is_bound = false;
  });
}

const Outputs& Runner::invoke(const Inputs& inputs, const RunOptions& options) {
  State& runner = state();
  runner.session->exclusively([&] {
    const Stop stop(options, "the run");
    if (!options.signature.empty() && options.signature != signature().key) {
      fail(ErrorCode::kInvalidArgument, "this Runner is for signature '{}', not '{}'",
           signature().key, options.signature);
    }
    const auto wanted = [&](std::size_t place) {
      return options.outputs.empty() ? place : output_index(signature(), options.outputs[place]);
    };
    std::vector<NamedTensor>& returned = runner.returned.tensors_;
    for (const std::string& name : options.outputs) output_index(signature(), name);
    std::vector<NamedTensor> captured = runner.invoke(inputs, options, stop);
    returned.resize(options.outputs.empty() ? runner.outputs.size() : options.outputs.size());
    for (std::size_t place = 0; place < returned.size(); ++place) {
      returned[place].name = signature().outputs[wanted(place)].name;
      returned[place].tensor = runner.outputs[wanted(place)].value;
    }
    for (NamedTensor& tensor : captured) returned.push_back(std::move(tensor));
  });
  return runner.returned;
}

const Tensor& Runner::output(std::string_view name) const {
  return with_output(state(), name, [&](std::size_t index) -> const Tensor& {
    if (state_->has_outputs) return state_->outputs[index].value;
    fail(ErrorCode::kNotAllocated, "output '{}' has no data: invoke the Runner first", name);
  });
}

}  // namespace sanderling
