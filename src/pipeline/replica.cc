#include "pipeline/replica.h"

#include "base/error.h"
#include "pipeline/affinity.h"
#include "runtime/session_state.h"
#include "runtime/signature.h"

namespace sanderling::pipelines {
namespace {

/// How often a model's run looks at the caller's token.
constexpr std::chrono::microseconds kCallersTokenPeriod(100);

/// Call it in a catch block. What was caught is nested in the result.
std::exception_ptr describe_failure(const Job& job, const std::string& stage) {
  ErrorCode code = ErrorCode::kOperatorFailed;
  std::string cause = "it threw something that is no std::exception";
  try {
    throw;
  } catch (const Error& error) {
    code = error.code();
    cause = error.what();
  } catch (const std::bad_alloc&) {
    code = ErrorCode::kOutOfMemory;
    cause = "out of memory";
  } catch (const std::exception& error) {
    cause = error.what();
  } catch (...) {
    if (!std::current_exception()) throw;  // Not an exception: the host is ending this thread.
  }
  try {
    std::throw_with_nested(Error(
        code, fmt::format("stage '{}' failed on item {}: {}", stage, job.item->number, cause)));
  } catch (const Error&) {
    return std::current_exception();
  }
}

void copy_variables(Session& from, Session& to) {
  for (const TensorInfo& variable : from.variables()) {
    try {
      to.write_variable(variable.name, from.read_variable(variable.name));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnassignedVariable) throw;
    }
  }
}

}  // namespace

Replica::Replica(std::shared_ptr<Scheduler> scheduler, std::shared_ptr<const Stage> stage,
                 std::size_t index, int replica, int threads)
    : scheduler_(std::move(scheduler)),
      stage_(std::move(stage)),
      wiring_(&scheduler_->wiring().stages[index]),
      index_(index),
      replica_(replica),
      threads_(threads) {}

void Replica::run() {
  pin_thread(stage_->affinity);
  while (std::optional<Job> job = scheduler_->take(index_)) {
    job->stint.replica = replica_;
    job->stint.begin = Clock::now();
    if (!job->is_skipped) attempt(*job);
    job->inputs.clear();
    job->stint.end = Clock::now();
    scheduler_->finish(*job);
  }
}

void Replica::attempt(Job& job) {
  try {
    stage_->function ? call_function(job) : run_model(job);
  } catch (...) {
    job.outputs.clear();
    job.failure = describe_failure(job, stage_->name);
    job.stint.has_failed = true;
  }
}

void Replica::call_function(Job& job) const {
  StageCall call = {{}, job.item->number, [item = job.item] { return item->is_stopped(); }};
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    call.inputs.emplace(wiring_->inputs[i].name, std::move(job.inputs[i]));
  Tensors results = stage_->function(call);
  for (const Socket& output : wiring_->outputs) {
    const auto found = results.find(output.name);
    if (found == results.end())
      fail(ErrorCode::kUnknownName, "its function gave no output named '{}'", output.name);
    Tensor& tensor = found->second;
    job.outputs.push_back(tensor.owner() ? std::move(tensor) : Tensor::copy_of(tensor));
  }
}

/// New weights need a new Session, which goes on from the old one's state.
void Replica::use_model(const Model& model) {
  if (session_ && Session::State::of(*session_).model == Model::State::of(model)) return;
  if (!own_pool_ && !stage_->affinity.empty()) own_pool_ = std::make_unique<ThreadPool>(threads_);
  Session next = model.session({.threads = threads_});
  Session::State::of(next).own_pool = own_pool_.get();
  for (const Socket& input : wiring_->inputs) {
    if (!input.is_from_model) continue;
    const std::size_t index = input_index(model.signature(stage_->signature), input.name);
    Session::State::of(next).effects.distrust_input(index);
  }
  if (session_) copy_variables(*session_, next);
  session_ = std::move(next);
}

void Replica::run_model(Job& job) {
  use_model(*(*job.models)[index_]);
  const Item& item = *job.item;
  RunOptions options = {.signature = stage_->signature, .cancel = item.own_token};
  if (item.deadline) options.timeout = *item.deadline - Clock::now();
  if (item.callers_token) options.should_abort = [&] { return item.callers_token->cancelled(); };
  options.polling_period = kCallersTokenPeriod;
  Inputs inputs;
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    inputs.emplace(wiring_->inputs[i].name, job.inputs[i]);
  for (const Socket& output : wiring_->outputs) options.outputs.push_back(output.name);
  const Outputs results = session_->run(inputs, options);
  for (std::size_t i = 0; i < wiring_->outputs.size(); ++i) job.outputs.push_back(results[i]);
}

}  // namespace sanderling::pipelines
