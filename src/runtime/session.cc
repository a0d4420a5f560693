#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/model_state.h"
#include "runtime/signature.h"

namespace sanderling {

struct Session::State {
  std::shared_ptr<const Model::State> model;
  std::vector<std::unique_ptr<Executor>> executors;  // By signature, made on first use.
  std::atomic<bool> busy = false;
};

namespace {

/// Holds a Session for one run.
class Claim {
 public:
  explicit Claim(std::atomic<bool>& busy) : busy_(busy) {
    if (!busy_.exchange(true)) return;
    fail(ErrorCode::kSessionBusy, "another thread is using this Session; give each thread its own");
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { busy_ = false; }

 private:
  std::atomic<bool>& busy_;
};

Tensor copy_in_pieces(const TensorView& tensor, const Stop& stop) {
  constexpr std::int64_t kPiece = 1 << 16;
  Tensor copy = allocate_tensor(tensor.dtype(), tensor.shape());
  const auto count = static_cast<std::int64_t>(tensor.size());
  for (std::int64_t done = 0; done < count; done += kPiece) {
    stop.check();
    copy_elements(tensor, done, copy, done, std::min(kPiece, count - done));
  }
  return copy;
}

Tensor checked_input(const TensorInfo& info, const TensorView& given, const Stop& stop) {
  if (given.dtype() != info.dtype) {
    fail(ErrorCode::kWrongType, "input '{}' is {}, but the model takes {}", info.name,
         to_string(given.dtype()), to_string(info.dtype));
  }
  check_input_shape(info, given.shape());
  const std::size_t alignment = std::min(element_size(info.dtype), alignof(std::int64_t));
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(given.bytes().data()) % alignment == 0;
  return is_aligned ? Tensor(given, nullptr) : copy_in_pieces(given, stop);
}

std::vector<Tensor> ordered_inputs(const Signature& signature, const Inputs& inputs,
                                   const Stop& stop) {
  const auto is_given = [&](const TensorInfo& info) { return inputs.contains(info.name); };
  if (std::ranges::count_if(signature.inputs, is_given) < std::ssize(inputs)) {
    for (const auto& [name, tensor] : inputs) find_input(signature, name);
  }
  std::vector<Tensor> tensors;
  for (const TensorInfo& info : signature.inputs) {
    if (!is_given(info)) {
      fail(ErrorCode::kMissingInput, "input '{}' ({}{}) was not given", info.name,
           to_string(info.dtype), to_string(info.shape));
    }
    tensors.push_back(checked_input(info, inputs.at(info.name), stop));
  }
  return tensors;
}

/// Names the results, and copies any whose memory is not the caller's alone.
Outputs owned_outputs(const Signature& signature, std::vector<Tensor> results, const Stop& stop) {
  std::vector<NamedTensor> outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].owner().use_count() != 1) results[i] = copy_in_pieces(results[i], stop);
    outputs.push_back({signature.outputs[i].name, std::move(results[i])});
  }
  return Outputs(std::move(outputs));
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

Session Model::session() const {
  auto state = std::make_unique<Session::State>();
  state->model = state_;
  state->executors.resize(state_->programs.size());
  return Session(std::move(state));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Outputs Session::run(const Inputs& inputs, const RunOptions& options) {
  if (!state_) fail(ErrorCode::kInvalidArgument, "this Session has been moved from");
  const Claim claim(state_->busy);
  const Stop stop(options.cancel, options.timeout);
  const Model::State& model = *state_->model;
  const std::size_t index = model.signature_index(options.signature);
  const Signature& signature = model.signatures[index];
  const ScopedFloatMode mode(model.flush_subnormals);
  try {
    std::unique_ptr<Executor>& executor = state_->executors[index];
    if (!executor) executor = std::make_unique<Executor>(model.programs[index], model.workers);
    std::vector<Tensor> results = executor->run(ordered_inputs(signature, inputs, stop), stop);
    return owned_outputs(signature, std::move(results), stop);
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, "the run is out of memory");
  }
}

}  // namespace sanderling
