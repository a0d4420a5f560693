/// What the runtime does for the operators that cannot work alone.
#pragma once

#include <sanderling/custom_operator.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/stop.h"

namespace sanderling {

/// A custom operator, and its use by one node.
struct CustomNode {
  std::string type;
  CustomOperator implementation;
  OperatorNode node;
};

/// The Session's state, and the world outside it.
class Effects {
 public:
  virtual ~Effects() = default;

  /// The value stays as it is, whatever is assigned later. Throws kUnassignedVariable.
  virtual const Tensor& read_variable(int index) = 0;
  /// Copies the value. It lasts beyond the run only if the run succeeds.
  virtual void assign_variable(int index, const TensorView& value, const Stop& stop) = 0;

  /// Both throw kPathNotAllowed unless the caller allowed the path.
  virtual void save_tensors(const std::string& path, std::span<const NamedTensor> tensors,
                            const Stop& stop) = 0;
  virtual std::vector<NamedTensor> restore_tensors(const std::string& path, const Stop& stop) = 0;

  virtual std::vector<Tensor> call(const std::shared_ptr<const CustomNode>& custom,
                                   std::span<const Tensor> inputs,
                                   std::span<const TensorType> outputs, const Stop& stop) = 0;
};

/// Serves the running node.
class Host {
 public:
  virtual ~Host() = default;

  /// The list holds until the region runs again, and may be that run's `inputs`. The tensors in it
  /// are never overwritten.
  virtual std::span<const Tensor> run_region(int index, std::span<const Tensor> inputs) = 0;
  /// The same for the graph of an ops::Deferred, which is built and compiled if need be.
  virtual std::span<const Tensor> run_deferred(std::span<const Tensor> inputs) = 0;
  virtual Effects& effects() = 0;
};

}  // namespace sanderling
