/// Streams items through a graph of models and functions. See docs/pipelines.md.
#pragma once

#include <sanderling/export.h>
#include <sanderling/pipeline_config.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

/// These end a wait, as those of RunOptions end a run. For a call that adds an item, `timeout` and
/// `cancel` cover the wait for room, and then the item itself.
struct WaitOptions {
  std::optional<std::chrono::nanoseconds> timeout = {};
  std::optional<CancelToken> cancel = {};
  std::function<bool()> should_abort = nullptr;
  std::chrono::nanoseconds polling_period = kDefaultPollingPeriod;
};

/// One item's result. Copies share it, any thread may use them, and they outlive the Pipeline.
class SANDERLING_API Future {
 public:
  struct State;
  explicit Future(std::shared_ptr<const State> state);
  // Moving copies, so that no Future is ever empty.
  Future(const Future&) = default;
  Future& operator=(const Future&) = default;
  ~Future() = default;

  /// Items are counted from 0, in the order in which they were accepted.
  std::int64_t item() const;
  /// Whether get() would return at once.
  bool ready() const;
  /// False if the timeout passes first. The item goes on, however the wait ends.
  bool wait(const WaitOptions& options = {}) const;
  /// Waits, and gives the outputs or throws the item's Error, which names its stage and number.
  /// What a stage's function threw is nested in it.
  Outputs get() const;
  /// Stops the item, inside an operator if need be. False if it was ready already.
  bool cancel() const;

 private:
  std::shared_ptr<const State> state_;
};

/// An input or an output of a pipeline.
struct PipelinePort {
  std::string name;
  /// The stage inputs that an input feeds, or the one tensor that an output is.
  std::vector<Endpoint> endpoints = {};
  std::optional<TensorInfo> info = {};  ///< Empty if only functions touch it.
};

struct StageStatistics {
  std::string name;
  int replicas = 1;
  int threads = 1;          ///< For each replica.
  std::int64_t count = 0;   ///< The items that it finished.
  std::int64_t failed = 0;  ///< Those that failed or were stopped in it.
  double mean_ms = 0;       ///< These two are of its work on one item.
  double max_ms = 0;
  /// The mean time from an item's inputs being ready to the start of its work.
  double wait_ms = 0;
  double use = 0;  ///< The share of PipelineStatistics::seconds that its replicas worked.
};

struct PipelineStatistics {
  std::int64_t accepted = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;  ///< Those that were stopped too.
  double seconds = 0;       ///< During which any item was in the pipeline.
  double latency_ms = 0;    ///< The mean, from acceptance to completion.
  std::vector<StageStatistics> stages = {};
  std::string bottleneck = {};  ///< The stage with the highest use. Empty before any work.
};

struct PipelineOptions {
  /// For the stages that have only a `function_name`.
  std::map<std::string, StageFunction> functions = {};
  /// Keeps the times of the last 100,000 pieces of work, for trace().
  bool trace = false;
  /// For the stages' model files. Each Stage has its own threads, device, precision and processing.
  LoadOptions load = {};
};

inline constexpr std::chrono::seconds kDefaultPatience(5);

/// Any thread may call it. Destroying it closes it.
class SANDERLING_API Pipeline {
 public:
  struct State;
  /// Loads the models, checks all the connections, and starts a thread for each replica.
  explicit Pipeline(PipelineConfig config, const PipelineOptions& options = {});
  /// From what read_pipeline() reads.
  static Pipeline load(const std::filesystem::path& path, const PipelineOptions& options = {});
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  /// Each stage comes after those that feed it.
  const PipelineConfig& config() const;
  /// The most items that are in it at once.
  int capacity() const;
  const std::vector<PipelinePort>& inputs() const;
  const std::vector<PipelinePort>& outputs() const;
  /// Empty for a function.
  std::optional<Signature> signature(std::string_view stage) const;
  void save(const std::filesystem::path& path) const { write_pipeline(path, config()); }

  /// Waits for room. Inputs that do not suit throw here. One without an owner is copied.
  Future submit(Tensors inputs, const WaitOptions& options = {});
  /// Streams all that `next` gives, until it gives nothing. `consume` gets the results in order,
  /// even of inputs that are refused, whose number is -1. Both are called on this thread. The
  /// timeout is each item's. If `next` throws, the earlier items are consumed first. If `consume`
  /// throws, the later ones are cancelled.
  void map(const std::function<std::optional<Tensors>()>& next,
           const std::function<void(const Future& result)>& consume,
           const WaitOptions& options = {});

  /// Like submit(), but the result waits for poll() or next(), and takes up room until then.
  /// Returns the item's number.
  std::int64_t push(Tensors inputs, const WaitOptions& options = {});
  /// Whether push() would return at once, unless another thread comes first.
  bool has_room() const;
  /// The oldest result of push(), if it is ready.
  std::optional<Future> poll();
  /// Waits for it. Empty once the pipeline is closed and all have been read.
  std::optional<Future> next(const WaitOptions& options = {});

  /// Waits until all the items accepted so far are done, or have been stopped.
  void drain(const WaitOptions& options = {});
  /// Cancels what is unfinished, and ends the threads. A function that has not returned within
  /// `patience` is left running, and the result is then false. Later items get kClosed.
  bool close(std::chrono::nanoseconds patience = kDefaultPatience);

  /// Replaces weights, by name, for the items accepted after it returns. Earlier ones see the old
  /// weights in every stage. It loads the models again, while items flow.
  void set_parameters(const std::string& group, const Tensors& weights);

  PipelineStatistics statistics() const;
  /// In Chrome's trace format, which Perfetto opens. It needs PipelineOptions::trace.
  std::string trace() const;

 private:
  State& state() const;

  std::unique_ptr<State> state_;
};

/// For a terminal.
SANDERLING_API std::string to_table(const PipelineStatistics& statistics);

}  // namespace sanderling
