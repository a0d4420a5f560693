#pragma once

#include <sanderling/diff.h>
#include <sanderling/session.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "analysis/diff/run_trace.h"
#include "runtime/observe/segment.h"

namespace sanderling::diffing {

/// The same model, on the reference operators.
Model reference_model(const Model& model, const Stop& stop);

/// A node, and the operator to try in its place.
struct Swap {
  const Node* node;
  Op op;
};

/// One of the two things that are compared.
class Side {
 public:
  /// For each point of the trace: whether a replay may start from it.
  using IsGiven = std::function<bool(int)>;
  /// The tensor that a replay is to take in a point's place.
  using Substitute = std::function<Tensor(int)>;

  Side(DiffSubject subject, const std::string& signature);

  const std::string& name() const { return name_; }
  /// Null for recorded tensors, as is signature().
  const RecordedTensors* recorded() const { return std::get_if<RecordedTensors>(&subject_); }
  const Signature* signature() const { return signature_; }
  /// Empty for recorded tensors.
  std::string format() const;
  /// The type that its products may round their operands to.
  DType operand_type() const;

  /// Runs from the initial state.
  RunTrace run(std::span<const Tensor> inputs, std::int64_t memory_limit, const Stop& stop);
  /// Whether replay() can compute the point.
  bool can_replay(const RunTrace& trace, int point, const IsGiven& is_given);
  /// Computes a point again, from other values of the points before it. Empty if its operators
  /// refuse those.
  std::optional<Tensor> replay(const RunTrace& trace, int point, const IsGiven& is_given,
                               const Substitute& substitute, const std::optional<Swap>& swap,
                               const Stop& stop);

 private:
  struct Replay {
    std::shared_ptr<const void> graph_owner;
    Segment segment;
  };

  Segment& segment_for(const RunTrace& trace, int point, const IsGiven& is_given);

  DiffSubject subject_;
  std::string name_;
  const Signature* signature_ = nullptr;
  std::size_t signature_index_ = 0;
  std::optional<Session> session_;
  std::map<std::string, Replay> replays_;  // By point. They use the Session's memory.
};

}  // namespace sanderling::diffing
