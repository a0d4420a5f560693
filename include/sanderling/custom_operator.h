/// Operators that the caller implements. See LoadOptions::custom_operators.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace sanderling {

/// Booleans are integers.
using AttributeValue = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                                    std::vector<double>, std::vector<std::string>, Tensor>;

/// One use of a custom operator in a model.
struct OperatorNode {
  std::string name = {};
  /// An ONNX node's attributes, or a TFLite operator's options if they are a FlexBuffer map.
  std::map<std::string, AttributeValue> attributes = {};
  /// A TFLite operator's options, as the file has them.
  std::string options = {};
  /// The tensors hold stored integers. These say, for each, what they stand for.
  std::vector<std::optional<Quantization>> input_quantization = {};
  std::vector<std::optional<Quantization>> output_quantization = {};
};

/// One run of a custom operator. Nothing in it outlives the call.
struct OperatorCall {
  const OperatorNode& node;
  /// An operand that the node leaves out is an empty tensor.
  std::span<const Tensor> inputs;
  /// Zeros, of the types that the shape rule gave. Write their elements.
  std::span<Tensor> outputs;
  /// Whether the run must stop. A long operator asks every so often, and returns if so.
  std::function<bool()> cancelled;
};

/// Several Sessions may call both functions at once. What they throw fails the run with
/// kOperatorFailed.
struct CustomOperator {
  /// Gives the outputs' types for real sizes. It is called before each run, and once at load, with
  /// 1 for any dynamic size, to learn the element types and ranks.
  std::function<std::vector<TensorType>(const OperatorNode& node,
                                        std::span<const TensorType> inputs)>
      shape_rule;
  std::function<void(const OperatorCall& call)> run;
};

}  // namespace sanderling
