/// What the runtime asks of every back end. It runs and cancels them all through the Tasks of
/// step.h.
#pragma once

#include <string>
#include <vector>

#include "backends/packer.h"
#include "backends/step.h"
#include "graph/graph.h"

namespace sanderling {

/// Any thread may use one, but only one at a time may lower.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Such as "cpu" or "vulkan:0".
  virtual std::string name() const = 0;
  /// Why it cannot run the node. Empty if it can.
  virtual std::string refusal(const Node& node) const = 0;
  /// Chooses a kernel for a node that it can run, and packs the weights. The Step does not refer
  /// to the node.
  virtual Step lower(const Node& node, Packer& packer, const Stop& stop) const = 0;
};

/// The steps of a partition, bound to real shapes. Its numbers are places in `tensors`.
struct Stretch {
  struct Member {
    const Node* node;
    std::shared_ptr<const DeviceWork> work;
    std::vector<int> inputs;  ///< By operand; -1 for those that `work` does not need.
    int output;
  };
  struct Contents {
    DType dtype;
    std::int64_t elements;
  };
  const Graph* graph;
  std::vector<Member> members = {};
  std::vector<Contents> tensors = {};
  /// These come from the host and go back to it, in the order of StepMemory's lists.
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
};

/// A back end with memory of its own, where a partition's tensors stay from step to step.
class DeviceBackend : public Backend {
 public:
  /// Makes the one Task that runs a stretch, for one Session.
  virtual Task join(Stretch stretch, const Stop& stop) const = 0;
};

}  // namespace sanderling
