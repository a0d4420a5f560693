#pragma once

#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "graph/evaluate.h"
#include "runtime/binding.h"

namespace sanderling {

/// The threads that a run may use.
struct Workers {
  ThreadPool* pool;
  int threads;  ///< At most the pool's size.
};

/// Runs a Program, which must outlive it, for one thread at a time. It holds the working memory.
class Executor {
 public:
  /// How many bindings are kept for each stretch of the Program. The least recently used goes.
  static constexpr std::size_t kMaxBindings = 16;

  Executor(const Program& program, Workers workers);

  /// The inputs have the graph's types. A result may share memory with an input, a constant or
  /// another result, but no later run overwrites it.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const Stop& stop);

  std::size_t binding_count() const;

 private:
  void take_inputs(std::span<const Tensor> inputs);
  const Binding& find_binding(int begin, const Stop& stop);
  void run_binding(const Binding& binding, const Stop& stop);
  void place_slots(const Binding& binding);
  void run_task(const Binding& binding, const BoundStep& step, const Stop& stop);
  void run_reference(const Binding& binding, const BoundStep& step, const Stop& stop);
  /// Runs an instruction that allocates its own outputs.
  void run_unplanned(int index, const Stop& stop);
  const Tensor& tensor_of(const Value& value) const;
  void release_unless_needed(const Value& value, int next_instruction);

  const Program& program_;
  Workers workers_;
  std::map<int, std::list<Binding>> bindings_;  // By first instruction; the most recent first.
  std::map<const Program*, std::unique_ptr<Executor>> regions_;
  Buffer arena_;
  Buffer scratch_;
  std::vector<Tensor> live_;                // By value id.
  std::vector<std::byte*> addresses_;       // By slot of the running binding.
  std::vector<const std::byte*> operands_;  // Of the running step.
};

}  // namespace sanderling
