#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "formats/tflite/model_file.h"
#include "graph/builder.h"

namespace sanderling::tflite {

/// One operator of the file, as a rule sees it.
class Operator {
 public:
  Operator(Builder& builder, ModelFile& file, const schema::Operator& table,
           std::vector<Value*> inputs, std::vector<Encoding> outputs)
      : builder_(builder),
        file_(file),
        table_(table),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)) {}

  Builder& builder() const { return builder_; }
  ModelFile& file() const { return file_; }
  const schema::Operator& table() const { return table_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }

  bool has_input(int index) const { return index < input_count() && inputs_[index] != nullptr; }
  /// Throws if it is missing.
  Value* input(int index) const;
  /// The operand as plain integers, for sizes, axes and indices.
  Value* plain_input(int index) const;
  /// The operand under the result's quantisation, for an operator that TFLite applies to the stored
  /// integers whatever their scales.
  Value* moved_input(int index) const;
  /// The operand as floats, for an operator that takes several nodes. See encode().
  Value* real_input(int index) const;

  /// What the file declares for an output.
  const Encoding& result(int index = 0) const;
  /// Adds a node that computes in the result's encoding.
  Value* add(Op op, std::vector<Value*> inputs) const;
  /// The real values of x in the result's encoding.
  Value* encode(Value* x) const;
  /// Adds the node for a fused activation, if there is one.
  Value* activate(Value* x, schema::Activation activation) const;

  /// All defaults if the operator has no options of this type.
  template <typename Options>
  const Options& options() const {
    // A list of no fields, and a table that points back to it.
    alignas(4) static constexpr std::array<std::uint8_t, 8> kEmpty = {4, 0, 4, 0, 4, 0, 0, 0};
    const void* given = nullptr;
    if constexpr (schema::OptionsTraits<Options>::enum_value != schema::Options::NONE) {
      given = table_.options_as<Options>();
    } else {
      given = table_.later_options_as<Options>();
    }
    return *static_cast<const Options*>(given != nullptr ? given : &kEmpty[4]);
  }

 private:
  Builder& builder_;
  ModelFile& file_;
  const schema::Operator& table_;
  std::vector<Value*> inputs_;
  std::vector<Encoding> outputs_;
};

}  // namespace sanderling::tflite
