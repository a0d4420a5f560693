#pragma once

#include <sanderling/cancel.h>
#include <sanderling/events.h>
#include <sanderling/export.h>
#include <sanderling/model_info.h>
#include <sanderling/tensor.h>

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

class Model;
class Runner;
struct Profile;

/// A run's inputs by name. They are read in place, and only until the run returns.
using Inputs = std::map<std::string, TensorView, std::less<>>;

/// A run's results, in the signature's order or that of RunOptions::outputs, and then the tensors
/// that it captured.
class SANDERLING_API Outputs {
 public:
  Outputs() = default;
  explicit Outputs(std::vector<NamedTensor> tensors) : tensors_(std::move(tensors)) {}

  /// Both throw kUnknownName if there is no such output.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& operator[](std::size_t index) const;

  std::size_t size() const { return tensors_.size(); }
  auto begin() const { return tensors_.begin(); }
  auto end() const { return tensors_.end(); }

 private:
  friend Runner;
  std::vector<NamedTensor> tensors_;
};

inline constexpr std::chrono::milliseconds kDefaultPollingPeriod(1);

struct RunOptions {
  /// The signature's key. Empty means the only one, or else "serving_default".
  std::string signature = {};
  /// The run throws kDeadlineExceeded once this much time has passed.
  std::optional<std::chrono::nanoseconds> timeout = {};
  /// The run throws kCancelled once this token is cancelled.
  std::optional<CancelToken> cancel = {};
  /// The run throws kCancelled once this returns true, and passes on whatever it throws. It is
  /// called on the caller's thread: before any work, and then once in each polling period.
  std::function<bool()> should_abort = nullptr;
  std::chrono::nanoseconds polling_period = kDefaultPollingPeriod;
  /// The outputs wanted, in order. Empty means all.
  std::vector<std::string> outputs = {};

  /// Inner tensors to give too: by name, by their operator's name or path, or by a glob of either.
  /// "*" means all but the weights. In a loop's later turns, names end in "#2", "#3" and so on.
  std::vector<std::string> capture = {};
  /// If given, the captured tensors stream to this .npz file, and do not follow the outputs. It
  /// appears only if the run succeeds.
  std::filesystem::path capture_file = {};
  /// The most bytes of captured tensors that may follow the outputs. More throws kMemoryLimit.
  std::int64_t capture_limit = std::int64_t{2} << 30;
  /// Throws kNotFinite, naming the first operator that gives a NaN or an infinity.
  bool check_finite = false;
  /// Adds this run to the Session's profile, even if profiling is stopped.
  bool profile = false;
  EventSink sink = {};
};

struct LogEvent {
  /// "interrupted", "interrupt_timeout", "interrupted_extended" or "interrupt_timeout_extended".
  /// Later releases may add names.
  std::string name;
  std::string message;
};

struct SessionOptions {
  /// The most threads that one run uses, if that is fewer than the Model's. 0 means the Model's.
  int threads = 0;
  /// Frees each tensor outside the arena after its last use, instead of keeping its memory for the
  /// next run.
  bool release_dynamic_tensors = false;
  /// Tensors of at least this many bytes stay out of the arena, and exist only while they are
  /// needed. It implies `release_dynamic_tensors`. 0 means none.
  std::int64_t large_tensor_threshold = 0;
  /// Work that would take MemoryUsage::total above this throws kMemoryLimit. 0 means no limit.
  std::int64_t memory_limit = 0;
  /// The model's own save and restore operators may use only files under this folder. Without one,
  /// they may use only a path that is, to the letter, a string among the run's inputs.
  std::filesystem::path allowed_folder = {};
  /// With either of these set, a custom operator runs on a thread of its own, on copies of its
  /// tensors. A stopped run waits for it through both periods, then throws kOperatorAbandoned.
  std::optional<std::chrono::nanoseconds> graceful_shutdown_period = {};
  std::optional<std::chrono::nanoseconds> extended_shutdown_period = {};
  /// Called on the thread that is using the Session.
  std::function<void(const LogEvent& event)> log = nullptr;
};

/// Bytes of tensors that a Session holds. The Model's weights, the text of strings and outputs
/// that were handed over are not counted.
struct MemoryUsage {
  std::int64_t total = 0;
  std::int64_t peak = 0;   ///< The highest total since the Session was made or trimmed.
  std::int64_t arena = 0;  ///< The part that is planned ahead, and shared by the steps of a run.
  std::int64_t variables = 0;  ///< The part that variables hold, with their second buffers.
};

/// One set of variables and working memory for a Model, which it keeps alive. One thread uses it
/// and its Runners at a time: a second gets kSessionBusy. A call that fails changes no variable,
/// and leaves the Session usable.
class SANDERLING_API Session {
 public:
  struct State;
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  Model model() const;

  /// The caller owns the outputs.
  Outputs run(const Inputs& inputs, const RunOptions& options = {});
  /// A new Runner. An empty key means the only signature, or else "serving_default".
  Runner runner(std::string_view key = {});

  /// What every signature shares, with the shapes that they have now. An unassigned variable has
  /// the shape that the model declares.
  std::vector<TensorInfo> variables();
  /// A copy. Throws kUnassignedVariable if it has no value yet.
  Tensor read_variable(std::string_view name);
  void write_variable(std::string_view name, const TensorView& value);
  /// Gives every variable the value that it has in a new Session.
  void reset();
  /// Writes the variables to a safetensors file, which appears whole or not at all.
  void save_state(const std::filesystem::path& path);
  /// Throws kInvalidFile for a damaged file, and kStateMismatch for another model's.
  void restore_state(const std::filesystem::path& path);

  /// Runs on zeros and throws away all that the run changed, so that the first real run costs no
  /// more than later ones. An input left out of `shapes` has its `example_shape`.
  void prewarm(const std::map<std::string, Shape>& shapes = {}, const RunOptions& options = {});
  /// Returns working memory to the system. Variables, and Runners' inputs and outputs, stay.
  void trim();
  MemoryUsage memory_usage() const;

  /// Adds each run that succeeds from now on to the profile, a Runner's too. Any thread may call
  /// these four, even during a run.
  void start_profiling();
  void stop_profiling();
  void reset_profile();
  /// See profile.h.
  Profile profile() const;

 private:
  friend class Model;
  friend State;
  explicit Session(std::shared_ptr<State> state);
  State& state() const;

  std::shared_ptr<State> state_;
};

}  // namespace sanderling
