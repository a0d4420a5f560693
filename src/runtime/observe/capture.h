/// Gives a run's inner tensors to a Receiver. The run is only read, so none of its bits change.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/memory_budget.h"
#include "runtime/observe/capture_plan.h"

namespace sanderling {

/// A copy of a tensor with its axes in another order, or in the same one for an empty permutation.
Tensor permuted(const TensorView& tensor, const Permutation& permutation, const Stop& stop);

class Receiver {
 public:
  virtual ~Receiver() = default;

  /// An imported graph begins to run: a signature's, a region or a deferred part. False passes it
  /// over. The graph lives as long as the Model and `owner`.
  virtual bool enter(const Graph& /*imported*/, const std::shared_ptr<const void>& /*owner*/) {
    return true;
  }
  /// For each enter() that gave true. It must not throw.
  virtual void leave() {}
  /// The tensor is the receiver's, in the value's own layout and encoding.
  virtual void receive(const Graph& imported, const Value& value, Tensor tensor,
                       bool recomputed) = 0;
};

/// Lasts for one run.
class Capture {
 public:
  class Frame;

  /// Recomputing uses `side`, whose memory is not the run's, and fails beyond `memory_limit` bytes
  /// unless that is 0.
  Capture(Selection selection, Receiver& receiver, Environment side, std::int64_t memory_limit,
          const Stop& stop);

  /// A signature may give an output a name that no tensor has. Asking for that is no mistake.
  void allow_name(const std::string& name);
  /// Throws kUnknownName for a pattern that has matched nothing.
  void check_patterns() const;

 private:
  Selection selection_;
  Receiver& receiver_;
  Environment side_;
  std::shared_ptr<MemoryBudget> side_budget_;
  const Stop& stop_;
  std::set<std::size_t> matched_;
  std::vector<const CapturePlan*> open_;  // The outermost comes first.
};

/// Lasts for one run of one Program.
class Capture::Frame {
 public:
  /// `plan` is the Executor's to keep between runs.
  Frame(Capture& capture, const Program& program, std::unique_ptr<CapturePlan>& plan,
        const std::shared_ptr<const void>& owner);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  /// Gives what needs nothing from the run.
  void begin();
  bool needs(const Value& held) const { return is_open_ && !plan_.holdings[held.id].empty(); }
  /// Each value of the optimised graph is offered once, while its memory is whole.
  void offer(const Value& held, const Tensor& tensor);

 private:
  struct Kept {
    Tensor tensor;
    std::size_t readers;
  };

  void arrive(const Value& value, Tensor tensor, bool recomputed);
  void recompute();
  bool is_from_outside(const Value& value) const;

  Capture& capture_;
  const Graph& imported_;
  CapturePlan& plan_;
  bool is_open_ = false;
  std::vector<std::size_t> missing_;  // By segment: the inputs that have not yet arrived.
  std::deque<std::size_t> ready_;
  std::unordered_map<const Value*, Kept> kept_;
};

}  // namespace sanderling
