#include "runtime/observe/observation.h"

#include <utility>

namespace sanderling {

Observation::Observation(Session::State& session, const Signature& signature,
                         const RunOptions& options, const Stop& stop)
    : session_(session) {
  session.initialize(stop);
  if (!options.capture.empty() || !options.capture_file.empty() || options.check_finite) {
    delivery_.emplace(options, signature, session.model->debug_symbols, stop);
    watch_tensors(delivery_->selection(), *delivery_, options.capture_limit, stop);
    for (const TensorInfo& output : signature.outputs) capture_->allow_name(output.name);
  }
  if (options.profile || session.profiler.is_on) {
    session.recorder.begin_run(session.environment().workers.threads,
                               options.sink.on_step != nullptr);
    session.watchers.recorder = &session.recorder;
    session.watchers.symbols = &session.model->debug_symbols;
  }
  session.watchers.capture = capture_ ? &*capture_ : nullptr;
}

Observation::Observation(Session::State& session, Receiver& receiver, const Stop& stop)
    : session_(session) {
  session.initialize(stop);
  watch_tensors(Selection({"*"}), receiver, RunOptions().capture_limit, stop);
  session.watchers.capture = &*capture_;
}

void Observation::watch_tensors(Selection selection, Receiver& receiver, std::int64_t capture_limit,
                                const Stop& stop) {
  // A tensor that the passes removed may be of any size, so a limited Session limits it too.
  const std::int64_t run_limit = session_.options.memory_limit;
  const std::int64_t limit = run_limit == 0 ? 0 : std::max(run_limit, capture_limit);
  capture_.emplace(std::move(selection), receiver, session_.side_environment(), limit, stop);
}

std::vector<NamedTensor> Observation::finish(const Signature& signature, const EventSink& sink,
                                             const FindOutput& find_output) {
  if (session_.watchers.recorder) record_ = &session_.recorder.end_run();
  if (capture_) capture_->check_patterns();
  if (record_) {
    for (const StepEvent& event : record_->events) sink.on_step(event);
    if (sink.on_run) sink.on_run({signature.key, record_->begin, record_->duration});
  }
  return delivery_ ? delivery_->finish(find_output) : std::vector<NamedTensor>();
}

void Observation::commit() {
  if (record_) session_.profiler.add(*record_);
}

}  // namespace sanderling
