#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/onnx/messages.h"
#include "formats/onnx/tensors.h"
#include "formats/refusals.h"
#include "graph/builder.h"

namespace sanderling::onnx {

class GraphImporter;

/// One node of the file, as a rule sees it. An attribute that the rule neither reads nor ignores
/// refuses the node, so none can be overlooked.
class Operator {
 public:
  Operator(GraphImporter& scope, const NodeMessage& node, std::vector<Value*> inputs);

  /// The importer of the graph that holds the node.
  GraphImporter& scope() const { return scope_; }
  const NodeMessage& node() const { return node_; }
  Builder& builder() const { return builder_; }
  formats::ReadBudget& budget() const { return loader_.budget(); }
  /// The version of the standard domain.
  std::int64_t opset() const { return opset_; }
  /// The version of the node's own domain, such as ai.onnx.ml.
  std::int64_t domain_version() const;
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  /// Whether anything reads this output. A rule may give null for one that is not, or stop short.
  bool uses_output(int index) const { return index < output_count() && node_.used_outputs[index]; }

  bool has_input(int index) const { return index < input_count() && inputs_[index] != nullptr; }
  /// The operand as ONNX sees it: integers are plain integers. Throws if it is missing.
  Value* input(int index) const;
  /// Null if left out.
  Value* optional_input(int index) const { return has_input(index) ? input(index) : nullptr; }
  std::vector<Value*> inputs() const;
  /// For an operator that only moves elements: the operand with the single scale that its producer
  /// gave it, if any, so that passes see an unbroken quantised path.
  Value* moved_input(int index) const;
  /// The operand with whatever quantisation its producer gave it.
  Value* encoded_input(int index) const;
  /// The same, but it may be a sequence or an optional too.
  Value* any_input(int index) const;
  /// A list that is the attribute `name` in older opsets and operand `index` from opset `since`.
  /// Null if left out.
  Value* list(std::string_view name, int index, std::int64_t since);

  bool has(std::string_view name) const;
  /// An attribute without a fallback is required.
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  float real(std::string_view name, std::optional<float> fallback = {});
  std::string_view text(std::string_view name, std::string_view fallback);
  Integers integers(std::string_view name, std::optional<Integers> fallback = {});
  std::vector<float> reals(std::string_view name, std::optional<std::vector<float>> fallback = {});
  std::vector<std::string_view> texts(std::string_view name,
                                      std::optional<std::vector<std::string_view>> fallback = {});
  Tensor tensor(std::string_view name);
  /// Gives it dense.
  Tensor sparse_tensor(std::string_view name);
  TypeMessage type(std::string_view name);
  const GraphMessage& graph(std::string_view name);
  /// The attribute "axis", made non-negative for a tensor of this rank.
  int axis(int rank, std::optional<std::int64_t> fallback = {});
  /// What a text attribute selects. The first option is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string_view given = text(name, options.begin()->first);
    for (const auto& [spelling, option] : options) {
      if (spelling == given) return option;
    }
    fail(ErrorCode::kUnsupported, "{} '{}'", name, given);
  }

  /// Marks attributes that cannot change the result.
  void ignore(std::initializer_list<std::string_view> names);
  void refuse_unread_attributes() const;

 private:
  const Attribute* find(std::string_view name, Attribute::Kind kind, bool required);

  GraphImporter& scope_;
  Builder& builder_;
  TensorLoader& loader_;
  const NodeMessage& node_;
  std::int64_t opset_;
  std::vector<Value*> inputs_;
  std::vector<std::string_view> read_;
};

}  // namespace sanderling::onnx
