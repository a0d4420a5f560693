#pragma once

#include <vector>

#include "formats/openvino/model_file.h"
#include "graph/builder.h"

namespace sanderling::openvino {

class GraphImporter;

/// One layer of the file, as a rule sees it.
class Operator {
 public:
  Operator(GraphImporter& scope, const Layer& layer, std::vector<Value*> inputs);

  /// The importer of the network that holds the layer.
  GraphImporter& scope() const { return scope_; }
  ModelFile& file() const;
  Builder& builder() const;
  const Layer& layer() const { return layer_; }
  const Attributes& data() const { return layer_.attributes; }
  int opset() const { return layer_.opset(); }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(layer_.outputs.size()); }
  bool has_input(int index) const { return index < input_count(); }
  /// The operand in its computed_dtype(). Throws if it is missing.
  Value* input(int index) const;
  /// Null if left out.
  Value* optional_input(int index) const { return has_input(index) ? input(index) : nullptr; }
  std::vector<Value*> inputs() const;
  /// The operand in the type that the file stores it in.
  Value* stored_input(int index) const;
  /// An operand of any integer type, as int64.
  Value* indices(int index) const;
  /// The same, in one row.
  Value* list(int index) const;
  /// An operand that holds one axis, made non-negative for a tensor of this rank.
  int axis_input(int index, int rank) const;
  /// The same for the attribute "axis".
  int axis(int rank, std::optional<std::int64_t> fallback = {}) const;
  /// The computed_dtype() of the type that an attribute names.
  DType dtype(std::string_view name, std::optional<std::string_view> fallback = {}) const;

 private:
  GraphImporter& scope_;
  const Layer& layer_;
  std::vector<Value*> inputs_;
};

}  // namespace sanderling::openvino
