#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/executor.h"

namespace sanderling {

/// The operator of the file that computes a value of an imported graph. Null for an input or a
/// constant.
const SourceOperator* source_of(const Graph& imported, const Value& value);

/// A part of an imported graph that runs by itself, on tuned kernels. It is compiled on first use,
/// and again for other shapes. The graph must outlive it.
class Segment {
 public:
  /// All that computes `outputs` from constants and from the values that are given.
  Segment(const Graph& imported, std::vector<const Value*> outputs,
          const std::function<bool(const Value&)>& is_given);

  const std::vector<const Value*>& inputs() const { return inputs_; }
  const std::vector<const Value*>& outputs() const { return outputs_; }
  const std::vector<const Node*>& nodes() const { return nodes_; }
  /// False if it has effects or regions, or reads an input of the graph that is not given.
  bool can_run() const { return can_run_; }

  /// The results are the caller's. The environment's memory must outlive the Segment.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const Environment& environment,
                          const Stop& stop);
  /// Before the first run, makes one of its nodes another operator on the same operands.
  void replace(const Node& node, Op op) { replacement_.emplace(&node, std::move(op)); }
  /// Frees what was compiled.
  void trim() { executors_ = {}; }

 private:
  Variant copy_for(std::span<const Tensor> inputs) const;

  const Graph* imported_;
  std::vector<const Value*> inputs_;
  std::vector<const Value*> outputs_;
  std::vector<const Node*> nodes_;
  bool can_run_ = true;
  std::optional<std::pair<const Node*, Op>> replacement_;
  VariantExecutors executors_;
};

}  // namespace sanderling
