/// Running one node on its reference.
#pragma once

#include <span>

#include "base/stop.h"
#include "graph/elements.h"
#include "graph/graph.h"

namespace sanderling {

class Host;

/// What an operator's reference() sees. The shapes have passed its infer(), and the outputs are
/// allocated. An operator that allocates them itself gets neither promise: its infer() saw only
/// what was known at load, so it checks its operands' sizes as it runs.
class EvalContext {
 public:
  /// The tensors run parallel to the node's inputs and outputs.
  EvalContext(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs,
              const Stop& stop, Host* host = nullptr)
      : node_(node), inputs_(inputs), outputs_(outputs), stop_(stop), poller_(stop), host_(host) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return node_.input(index) != nullptr; }
  const Tensor& input(int index) const { return inputs_[index]; }
  std::span<const Tensor> inputs() const { return inputs_; }
  const Encoding& encoding(int index) const { return node_.inputs[index]->encoding(); }
  Reader reader(int index) const {
    return Reader(input(index), encoding(index).quantization.get());
  }

  int output_count() const { return static_cast<int>(outputs_.size()); }
  Tensor& output(int index = 0) { return outputs_[index]; }
  void set_output(int index, const Tensor& tensor) { outputs_[index] = tensor; }
  const Encoding& result_encoding() const { return node_.result ? *node_.result : encoding(0); }
  /// Writes output 0 in the result encoding.
  Writer writer() { return Writer(output(), result_encoding().quantization.get()); }

  /// Reports work done, and throws if the run must stop.
  void poll(std::int64_t work = 1) { poller_.poll(work); }
  const Stop& stop() const { return stop_; }
  /// Only for an operator that allocates its outputs. See graph/host.h.
  Host& host() const { return *host_; }

 private:
  const Node& node_;
  std::span<const Tensor> inputs_;
  std::span<Tensor> outputs_;
  const Stop& stop_;
  Poller poller_;
  Host* host_;
};

/// Runs a node's reference, unless there is no element to compute.
void evaluate(const Node& node, std::span<const Tensor> inputs, std::span<Tensor> outputs,
              const Stop& stop);

/// Fills in the `data` of `outputs`, whose shapes are constant, from the `data` of `inputs`.
void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact> outputs, const Stop& stop);

}  // namespace sanderling
