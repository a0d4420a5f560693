#include <pthread.h>
#include <sanderling/pipeline.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "base/error.h"
#include "base/processors.h"
#include "pipeline/affinity.h"
#include "pipeline/config_checks.h"
#include "pipeline/crew.h"

namespace sanderling {

using pipelines::Item;
using pipelines::Scheduler;

namespace {

/// How many forks lie between the first process and this one.
int fork_depth() {
  static std::atomic<int> depth = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

/// A forked process has none of a pipeline's threads, and may find its lock held for good.
void check_not_forked(int depth) {
  if (depth == fork_depth()) return;
  fail(ErrorCode::kClosed,
       "the pipeline's threads stayed behind at a fork; make one in this process");
}

}  // namespace

/// These are hidden by name, since a nested class would otherwise be exported with its owner.
struct [[gnu::visibility("hidden")]] Future::State {
  Scheduler& checked_scheduler() const {
    check_not_forked(forks);
    return *scheduler;
  }

  std::shared_ptr<Scheduler> scheduler;
  std::shared_ptr<Item> item;
  int forks = fork_depth();
};

struct [[gnu::visibility("hidden")]] Pipeline::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { close(kDefaultPatience); }

  bool close(std::chrono::nanoseconds patience) {
    if (forks != fork_depth()) return true;
    if (scheduler) scheduler->close();
    return crew.dismiss(patience);
  }
  Future future_of(std::shared_ptr<Item> item) const {
    return Future(std::make_shared<const Future::State>(Future::State{scheduler, std::move(item)}));
  }
  std::optional<Future> future_if(std::shared_ptr<Item> item) const {
    return item ? std::optional(future_of(std::move(item))) : std::nullopt;
  }
  Future add_or_fail(Tensors inputs, const WaitOptions& options) const;

  PipelineConfig config;
  std::size_t capacity = 0;
  std::shared_ptr<Scheduler> scheduler;
  pipelines::Crew crew;
  std::mutex changing_weights;
  int forks = fork_depth();
};

Future::Future(std::shared_ptr<const State> state) : state_(std::move(state)) {}
std::int64_t Future::item() const { return state_->item->number; }
bool Future::ready() const { return state_->checked_scheduler().await(*state_->item, nullptr); }
bool Future::cancel() const { return state_->checked_scheduler().cancel(*state_->item); }

bool Future::wait(const WaitOptions& options) const {
  return state_->checked_scheduler().await(*state_->item, &options);
}

Outputs Future::get() const {
  wait();
  if (state_->item->error) std::rethrow_exception(state_->item->error);
  return state_->item->outputs;
}

Pipeline::Pipeline(PipelineConfig config, const PipelineOptions& options)
    : state_(std::make_unique<State>()) {
  constexpr std::size_t kItemsForEachReplica = 4;
  pipelines::check_config(config, options);
  pipelines::sort_stages(config);
  pipelines::StageModels models = pipelines::load_models(config, options.load);
  pipelines::Wiring wiring = pipelines::Wiring::of(config, models);
  const std::vector<int> threads = pipelines::share_threads(config.stages, available_processors());
  std::vector<StageStatistics> stages;
  for (const Stage& stage : config.stages) {
    stages.push_back({stage.name, stage.replicas, threads[stages.size()]});
    state_->capacity += kItemsForEachReplica * stage.replicas;
  }
  if (config.capacity > 0) state_->capacity = config.capacity;
  state_->scheduler =
      std::make_shared<Scheduler>(std::move(wiring), std::move(models),
                                  pipelines::Meter(stages, options.trace), state_->capacity);
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const auto stage = std::make_shared<const Stage>(config.stages[index]);
    for (int replica = 0; replica < stage->replicas; ++replica)
      state_->crew.start({state_->scheduler, stage, index, replica, threads[index]});
  }
  state_->config = std::move(config);
}

Pipeline Pipeline::load(const std::filesystem::path& path, const PipelineOptions& options) {
  PipelineConfig config = read_pipeline(path);
  return with_context([&] { return Pipeline(std::move(config), options); },
                      [&] { return fmt::format("in '{}'", path.string()); });
}

Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

Pipeline::State& Pipeline::state() const {
  if (!state_) fail(ErrorCode::kInvalidArgument, "this Pipeline has been moved from");
  check_not_forked(state_->forks);
  return *state_;
}

const PipelineConfig& Pipeline::config() const { return state().config; }
int Pipeline::capacity() const { return static_cast<int>(state().capacity); }
const std::vector<PipelinePort>& Pipeline::inputs() const {
  return state().scheduler->wiring().inputs;
}
const std::vector<PipelinePort>& Pipeline::outputs() const {
  return state().scheduler->wiring().outputs;
}

std::optional<Signature> Pipeline::signature(std::string_view stage) const {
  const std::size_t index = pipelines::stage_index(config(), stage);
  const std::optional<Model> model = (*state().scheduler->models())[index];
  return model ? std::optional(model->signature(config().stages[index].signature)) : std::nullopt;
}

Future Pipeline::submit(Tensors inputs, const WaitOptions& options) {
  Scheduler& scheduler = *state().scheduler;
  return state_->future_of(
      scheduler.accept(scheduler.wiring().accept(std::move(inputs)), false, options));
}

std::int64_t Pipeline::push(Tensors inputs, const WaitOptions& options) {
  Scheduler& scheduler = *state().scheduler;
  return scheduler.accept(scheduler.wiring().accept(std::move(inputs)), true, options)->number;
}

/// What is not accepted has the number -1.
Future Pipeline::State::add_or_fail(Tensors inputs, const WaitOptions& options) const {
  try {
    return future_of(
        scheduler->accept(scheduler->wiring().accept(std::move(inputs)), false, options));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kClosed || error.code() == ErrorCode::kCancelled) throw;
    return future_of(std::make_shared<Item>(
        Item{.number = -1, .is_settled = true, .error = std::current_exception()}));
  }
}

void Pipeline::map(const std::function<std::optional<Tensors>()>& next,
                   const std::function<void(const Future& result)>& consume,
                   const WaitOptions& options) {
  const WaitOptions patiently = {{}, options.cancel, options.should_abort, options.polling_period};
  std::deque<Future> pending;
  const auto consume_down_to = [&](std::size_t most) {
    for (; !pending.empty() && (pending.size() > most || pending.front().ready());
         pending.pop_front()) {
      pending.front().wait(patiently);
      consume(pending.front());
    }
  };
  const auto next_or_finish = [&] {
    try {
      return next();
    } catch (...) {
      consume_down_to(0);
      throw;
    }
  };
  try {
    while (std::optional<Tensors> inputs = next_or_finish()) {
      if (options.cancel && options.cancel->cancelled())
        fail(ErrorCode::kCancelled, "the stream was cancelled");
      pending.push_back(state().add_or_fail(std::move(*inputs), options));
      consume_down_to(state_->capacity - 1);
    }
    consume_down_to(0);
  } catch (...) {
    for (const Future& unwanted : pending) unwanted.cancel();
    throw;
  }
}

bool Pipeline::has_room() const { return state().scheduler->has_room_to_push(); }

std::optional<Future> Pipeline::poll() {
  return state().future_if(state_->scheduler->next_pushed(nullptr));
}

std::optional<Future> Pipeline::next(const WaitOptions& options) {
  return state().future_if(state_->scheduler->next_pushed(&options));
}

void Pipeline::drain(const WaitOptions& options) { state().scheduler->drain(options); }
bool Pipeline::close(std::chrono::nanoseconds patience) {
  return !state_ || state_->close(patience);
}

void Pipeline::set_parameters(const std::string& group, const Tensors& weights) {
  const std::lock_guard lock(state().changing_weights);
  Scheduler& scheduler = *state_->scheduler;
  scheduler.set_models(pipelines::with_weights(*scheduler.models(), config(), group, weights));
}

PipelineStatistics Pipeline::statistics() const { return state().scheduler->statistics(); }
std::string Pipeline::trace() const { return state().scheduler->meter().trace(); }

}  // namespace sanderling
