#include "runtime/session_state.h"

#include <algorithm>

#include "runtime/signature.h"

namespace sanderling {
namespace {

void check_options(const SessionOptions& options) {
  const auto require = [](std::int64_t value, const char* name) {
    if (value < 0) fail(ErrorCode::kInvalidArgument, "{} must not be negative", name);
  };
  constexpr std::chrono::nanoseconds kNone(0);
  require(options.threads, "threads");
  require(options.large_tensor_threshold, "large_tensor_threshold");
  require(options.memory_limit, "memory_limit");
  require(options.graceful_shutdown_period.value_or(kNone).count(), "graceful_shutdown_period");
  require(options.extended_shutdown_period.value_or(kNone).count(), "extended_shutdown_period");
}

/// The declared shape, with each size that `given` departs from made dynamic. That way one Variant
/// serves every size along those axes.
Shape relaxed(const TensorInfo& declared, const Shape& given) {
  Shape shape(given.size(), -1);
  if (!declared.has_rank || declared.shape.size() != given.size()) return shape;
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (declared.shape[axis] == given[axis]) shape[axis] = given[axis];
  }
  return shape;
}

Variant import_resized(const EntryPoint& entry_point, const Signature& signature,
                       std::span<const Tensor> inputs, const Stop& stop) {
  if (!entry_point.reimport) fail(ErrorCode::kInvalidResize, "this model cannot be resized freely");
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    shapes.push_back(relaxed(signature.inputs[i], inputs[i].shape()));
  }
  try {
    return {entry_point.reimport(shapes, stop)};
  } catch (const Error& error) {
    // The file was valid with its own shapes.
    if (error.code() != ErrorCode::kInvalidModel) throw;
    fail(ErrorCode::kWrongShape, "the resized inputs do not suit {}", error.what());
  }
}

}  // namespace

Session::State::State(std::shared_ptr<const Model::State> model_state,
                      SessionOptions session_options)
    : model(std::move(model_state)),
      options(std::move(session_options)),
      memory(options),
      variables(model->imported.variables),
      effects(*model, options, variables),
      side_memory_({.release_dynamic_tensors = true}),
      executors_(model->programs.size()) {
  check_options(options);
}

Session::State::Claim::Claim(std::atomic<bool>& busy) : busy_(busy) {
  if (!busy_.exchange(true)) return;
  fail(ErrorCode::kSessionBusy,
       "another thread is using this Session, or its own callback has entered it; "
       "give each thread its own Session");
}

Session::State::RunScope::RunScope(State& state, Executor& executor, std::span<const Tensor> inputs)
    : state_(state), executor_(executor) {
  state.effects.set_run_inputs(inputs);
}

Session::State::RunScope::~RunScope() {
  state_.effects.set_run_inputs({});
  executor_.drop_results();
}

Environment Session::State::environment() {
  Workers workers = model->workers;
  if (own_pool) workers = {own_pool, own_pool->size()};
  if (options.threads > 0) workers.threads = std::min(workers.threads, options.threads);
  return {workers, &memory, &effects, &model->compiler, &watchers};
}

Environment Session::State::side_environment() {
  return {environment().workers, &side_memory_, nullptr, &model->compiler};
}

Executor& Session::State::executor(std::size_t signature, std::span<const Tensor> inputs,
                                   const Stop& stop) {
  auto& [declared, resized] = executors_[signature];
  const Signature& described = model->signatures[signature];
  if (std::ranges::equal(described.inputs, inputs, fits, {}, &Tensor::shape)) {
    if (!declared) declared = std::make_unique<Executor>(model->programs[signature], environment());
    return *declared;
  }
  if (Executor* known = resized.find(inputs)) return *known;
  const auto import = [&] {
    return import_resized(model->imported.entry_points[signature], described, inputs, stop);
  };
  return resized.add(model->resized[signature].find(inputs, model->compiler, import, stop),
                     environment());
}

void Session::State::initialize(const Stop& stop) {
  if (is_initialized_) return;
  Variables::Transaction transaction(variables);
  for (const Program& program : model->initializers) Executor(program, environment()).run({}, stop);
  transaction.commit();
  is_initialized_ = true;
}

void Session::State::reset() {
  for (int index = 0; index < variables.size(); ++index) variables.reset(index);
  is_initialized_ = false;
}

void Session::State::trim() {
  for (Executors& executors : executors_) executors = {};
  memory.drop_idle();
  side_memory_.drop_idle();
  variables.drop_idle();
  memory.budget()->reset_peak();
  return_free_pages();
}

}  // namespace sanderling
