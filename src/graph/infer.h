/// Inference of types and contents. The same rules run on symbolic shapes while a graph is built,
/// and on real shapes when it is bound, which checks all that the symbols left open.
#pragma once

#include <span>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"

namespace sanderling {

/// Thrown while a graph is built, by a node whose form depends on what only a run can tell: the
/// sizes of its operands, or the elements of a value. Importers answer by deferring the node.
class NeedsRunTime : public Error {
 public:
  explicit NeedsRunTime(const std::string& what, const Value* elements = nullptr)
      : Error(ErrorCode::kUnsupported, what), elements_(elements) {}

  /// Null if sizes are enough.
  const Value* elements() const { return elements_; }

 private:
  const Value* elements_;
};

/// What an operator's infer() sees.
class InferContext {
 public:
  InferContext(const Node& node, std::span<const Fact* const> inputs)
      : node_(node), inputs_(inputs) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return index < input_count() && inputs_[index] != nullptr; }
  /// Throws if the operand is missing.
  const Fact& fact(int index) const;
  /// Throws if the operand is missing or is not a tensor of known rank.
  const Type& input(int index) const;
  /// The elements of a short list of integers, unknown ones included. Its length must be constant.
  Dims list(int index) const;
  const Graph& region(int index) const { return *node_.regions.at(index); }

  /// The node's `result`, or else the encoding of input 0.
  Encoding result_encoding() const;
  /// The encoding of an input whose elements are only moved. It must not vary along an axis.
  const Encoding& movable_encoding(int index) const;

  /// Adds the next output.
  void add_output(Type type, std::optional<Dims> contents = std::nullopt);
  std::vector<Fact> take_outputs() { return std::move(outputs_); }

  template <typename... Arguments>
  void require(bool condition, fmt::format_string<const Arguments&...> format,
               const Arguments&... arguments) const {
    if (!condition) reject(ErrorCode::kWrongShape, format, fmt::make_format_args(arguments...));
  }
  /// Like require(), for what is valid but not implemented.
  template <typename... Arguments>
  void support(bool condition, fmt::format_string<const Arguments&...> format,
               const Arguments&... arguments) const {
    if (!condition) reject(ErrorCode::kUnsupported, format, fmt::make_format_args(arguments...));
  }

 private:
  /// Throws, adding the inputs' types to the message.
  [[noreturn]] void reject(ErrorCode code, fmt::string_view format,
                           fmt::format_args arguments) const;

  const Node& node_;
  std::span<const Fact* const> inputs_;
  std::vector<Fact> outputs_;
};

/// The facts of a node's outputs. A node whose operands and results are all small and whose
/// operands are all constant is computed on the spot.
std::vector<Fact> infer(const Node& node, std::span<const Fact* const> inputs);

}  // namespace sanderling
