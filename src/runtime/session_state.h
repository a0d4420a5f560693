#pragma once

#include <sanderling/session.h>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/model_state.h"
#include "runtime/observe/profiler.h"
#include "runtime/session_effects.h"

namespace sanderling {

/// What a Session and its Runners share. Use it only inside exclusively().
struct [[gnu::visibility("hidden")]] Session::State {
  State(std::shared_ptr<const Model::State> model_state, SessionOptions session_options);

  static State& of(const Session& session) { return session.state(); }

  /// Calls `work` with the Session held, and its budget and float mode in force. Throws
  /// kSessionBusy if it is already held.
  template <typename Work>
  decltype(auto) exclusively(const Work& work) {
    const Claim claim(busy_);
    const ScopedBudget budget(memory.budget());
    const ScopedFloatMode mode(model->flush_subnormals);
    try {
      return work();
    } catch (const Error& error) {
      // An arena that grew for this work would leave a smaller run no room for its other tensors.
      if (error.code() == ErrorCode::kMemoryLimit) memory.drop_idle();
      throw;
    } catch (const std::bad_alloc&) {
      fail(ErrorCode::kOutOfMemory, "the Session is out of memory");
    } catch (const std::length_error&) {
      fail(ErrorCode::kOutOfMemory, "the Session is out of memory");
    }
  }

  /// Runs a signature, and gives its results to `collect`. The variables change only if all that
  /// succeeds, and `collect` returns true: this is a run's one commit point.
  template <typename Collect>
  void run(std::size_t signature, std::span<const Tensor> inputs, Destinations destinations,
           const Stop& stop, const Collect& collect) {
    initialize(stop);
    Executor& chosen = executor(signature, inputs, stop);
    const RunScope scope(*this, chosen, inputs);
    Variables::Transaction transaction(variables);
    const bool keep = collect(chosen.run(inputs, stop, destinations));
    stop.check();
    if (keep) transaction.commit();
  }

  /// For inputs that the signature does not declare, it is that of a Variant.
  Executor& executor(std::size_t signature, std::span<const Tensor> inputs, const Stop& stop);
  /// Runs the model's initialisers, unless it has since the last reset.
  void initialize(const Stop& stop);
  void reset();
  void trim();
  Environment environment();
  /// For what is computed beside a run, and changes nothing in it.
  Environment side_environment();

  const std::shared_ptr<const Model::State> model;
  const SessionOptions options;
  WorkingMemory memory;
  Variables variables;
  SessionEffects effects;
  Watchers watchers;
  ThreadPool* own_pool = nullptr;  ///< Takes the place of the Model's. Set it before any run.
  Recorder recorder;
  Profiler profiler;  ///< This alone may be used outside exclusively().

 private:
  class Claim {
   public:
    explicit Claim(std::atomic<bool>& busy);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { busy_ = false; }

   private:
    std::atomic<bool>& busy_;
  };

  /// Leaves nothing of a run behind, however it ends.
  class RunScope {
   public:
    RunScope(State& state, Executor& executor, std::span<const Tensor> inputs);
    RunScope(const RunScope&) = delete;
    RunScope& operator=(const RunScope&) = delete;
    ~RunScope();

   private:
    State& state_;
    Executor& executor_;
  };

  struct Executors {
    std::unique_ptr<Executor> declared;  // Made on first use.
    VariantExecutors resized;
  };

  WorkingMemory side_memory_;
  std::vector<Executors> executors_;  // By signature.
  bool is_initialized_ = false;
  std::atomic<bool> busy_ = false;
};

}  // namespace sanderling
