#pragma once

#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "graph/host.h"
#include "runtime/binding.h"
#include "runtime/variants.h"
#include "runtime/working_memory.h"

namespace sanderling {

/// The threads that a run may use.
struct Workers {
  ThreadPool* pool;
  int threads;  ///< At most the pool's size.
};

class Capture;
class DebugSymbols;
class Recorder;

/// What observes the run that is under way. See observe/observation.h.
struct Watchers {
  Recorder* recorder = nullptr;
  const DebugSymbols* symbols = nullptr;  ///< Set with the recorder.
  Capture* capture = nullptr;
};

/// What all the Executors of a Session share. The pointers may be null if no node needs them.
struct Environment {
  Workers workers;
  WorkingMemory* memory;
  Effects* effects = nullptr;
  const Compiler* compiler = nullptr;
  const Watchers* watchers = nullptr;
  std::shared_ptr<const Variant> variant = nullptr;  ///< The one that the Program is part of.
  int depth = 0;  ///< Of regions and deferred graphs around this Executor.
};

/// Memory that the caller offers for each output of the graph. An empty span offers none.
using Destinations = std::span<const std::span<std::byte>>;

class VariantExecutors;

/// Runs a Program, which must outlive it, for one thread at a time. Its lists keep their room from
/// run to run, so a run with familiar shapes allocates nothing here.
class Executor {
 public:
  /// How many bindings are kept for each stretch of the Program. The least recently used goes.
  static constexpr std::size_t kMaxBindings = 16;

  Executor(const Program& program, const Environment& environment);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// The inputs may be the last run's results. A result may share memory with an input, a constant,
  /// a variable or another result, and may lie in its destination. No later run overwrites one that
  /// has an owner. The list holds until the next run, or drop_results().
  std::span<Tensor> run(std::span<const Tensor> inputs, const Stop& stop,
                        Destinations destinations = {});
  void drop_results();
  /// Makes the first binding and sets its memory aside. The inputs' shapes alone must decide the
  /// first instruction's sizes.
  void prepare(std::span<const Tensor> inputs, Destinations destinations);

  const Program& program() const { return program_; }
  std::size_t binding_count() const;

 private:
  class NodeHost;
  struct Watch;
  struct DeleteWatch {
    void operator()(Watch* watch) const;
  };

  void take_inputs(std::span<const Tensor> inputs);
  void run_instructions(const Stop& stop);
  void drop_live();

  const Binding& find_binding(int begin, const Stop& stop);
  std::int64_t arena_bytes(const Binding& binding) const;
  void run_binding(const Binding& binding, const Stop& stop);
  void place_slots(const Binding& binding, std::byte* arena);
  void allocate_outputs(const Binding& binding, const BoundStep& step);
  void run_step(const Binding& binding, const BoundStep& step, std::byte* arena, const Stop& stop);
  void run_task(const Binding& binding, const BoundStep& step, std::byte* arena, const Stop& stop);
  void run_reference(const Binding& binding, const BoundStep& step, const Stop& stop);
  void publish(const Binding& binding);

  /// Runs an instruction that allocates its own outputs.
  void run_unplanned(int index, const Stop& stop);
  void run_node(int index, std::span<Tensor> operands, const Stop& stop);
  const Tensor& tensor_of(const Value& value) const;
  /// Room for the running node's operands and results, all empty.
  std::span<Tensor> operand_list(std::size_t count);

  Recorder* recorder() const {
    return environment_.watchers ? environment_.watchers->recorder : nullptr;
  }
  bool is_captured() const { return environment_.watchers && environment_.watchers->capture; }
  bool is_watched() const { return recorder() || is_captured(); }
  void run_watched(const Stop& stop);
  void run_watched_steps(const Binding& binding, std::byte* arena, const Stop& stop);
  void run_watched_node(int index, std::span<Tensor> operands, const Stop& stop);

  const Program& program_;
  Environment environment_;
  std::map<int, std::list<Binding>> bindings_;  // By first instruction; the most recent first.
  std::map<const Program*, std::unique_ptr<Executor>> regions_;
  std::map<const Instruction*, VariantExecutors> deferred_;
  Destinations destinations_;
  std::vector<Tensor> live_;  // By value id.
  std::vector<Tensor> results_;
  std::vector<Tensor> operands_;
  std::vector<std::byte*> addresses_;          // By root slot of the running binding.
  std::vector<std::byte*> task_addresses_;     // Of the running step's operands, then its outputs.
  std::unique_ptr<Watch, DeleteWatch> watch_;  // Made by the first watched run.
};

/// A Session's Executors for the Variants that it has used lately.
class VariantExecutors {
 public:
  /// Null if none suits the inputs.
  Executor* find(std::span<const Tensor> inputs);
  Executor& add(std::shared_ptr<const Variant> variant, Environment environment);

 private:
  struct Entry {
    std::shared_ptr<const Variant> variant;
    std::unique_ptr<Executor> executor;
  };
  std::list<Entry> entries_;  // The most recent first.
};

}  // namespace sanderling
