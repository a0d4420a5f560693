/// Running one node on its reference.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/stop.h"
#include "graph/elements.h"
#include "graph/graph.h"

namespace sanderling {

struct Operand {
  Tensor tensor;
  const Encoding* encoding = nullptr;  ///< Null for an operand left out.
};

/// Runs region `index` of a node, and returns tensors that no later call overwrites.
using RegionRunner = std::function<std::vector<Tensor>(int index, std::span<const Tensor> inputs)>;

/// What an operator's reference() sees. The shapes have passed its infer(), and the outputs are
/// allocated unless it allocates them itself.
class EvalContext {
 public:
  EvalContext(const Node& node, std::span<const Operand> inputs, std::span<Operand> outputs,
              const Stop& stop, RegionRunner run_region = nullptr)
      : node_(node),
        inputs_(inputs),
        outputs_(outputs),
        poller_(stop),
        run_region_(std::move(run_region)) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return index < input_count() && inputs_[index].encoding; }
  const Tensor& input(int index) const { return inputs_[index].tensor; }
  const Encoding& encoding(int index) const { return *inputs_[index].encoding; }
  Reader reader(int index) const {
    return Reader(input(index), encoding(index).quantization.get());
  }

  Tensor& output(int index = 0) { return outputs_[index].tensor; }
  void set_output(int index, Tensor tensor) { outputs_[index].tensor = std::move(tensor); }
  const Encoding& result_encoding() const { return node_.result ? *node_.result : encoding(0); }
  /// Writes output 0 in the result encoding.
  Writer writer() { return Writer(output(), result_encoding().quantization.get()); }

  /// Reports work done, and throws if the run must stop.
  void poll(std::int64_t work = 1) { poller_.poll(work); }

  std::vector<Tensor> run_region(int index, std::span<const Tensor> inputs) const {
    return run_region_(index, inputs);
  }

 private:
  const Node& node_;
  std::span<const Operand> inputs_;
  std::span<Operand> outputs_;
  Poller poller_;
  RegionRunner run_region_;
};

/// Runs a node's reference, unless there is no element to compute.
void evaluate(const Node& node, std::span<const Operand> inputs, std::span<Operand> outputs,
              const Stop& stop);

/// Fills in the `data` of `outputs`, whose shapes are constant, from the `data` of `inputs`.
void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact> outputs, const Stop& stop);

}  // namespace sanderling
