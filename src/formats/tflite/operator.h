#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "formats/tflite/model_file.h"
#include "graph/builder.h"

namespace sanderling::tflite {

class SubgraphImporter;

/// The graph has no type for the last two, so other values stand for them.
enum class TensorKind {
  kPlain,
  kComplex,  ///< float32, with a last axis that holds the real and the imaginary part.
  kHandle,   ///< A constant int32. See Resources.
};

struct Operand {
  Value* value = nullptr;  ///< Null if it is left out.
  TensorKind kind = TensorKind::kPlain;
  int variable = -1;  ///< For a stateful tensor, the variable that `value` was read from.
};

/// All defaults if the operator has no options of this type.
template <typename Options>
const Options& options_of(const schema::Operator& table) {
  // A list of no fields, and a table that points back to it.
  alignas(4) static constexpr std::array<std::uint8_t, 8> kEmpty = {4, 0, 4, 0, 4, 0, 0, 0};
  const void* given = nullptr;
  if constexpr (schema::OptionsTraits<Options>::enum_value != schema::Options::NONE) {
    given = table.options_as<Options>();
  } else {
    given = table.later_options_as<Options>();
  }
  return *static_cast<const Options*>(given != nullptr ? given : &kEmpty[4]);
}

/// The options of a custom operator, which need not be aligned. See flex_buffer.h.
std::span<const std::byte> custom_options_of(ModelFile& file, const schema::Operator& table);

/// One operator of the file, as a rule sees it.
class Operator {
 public:
  Operator(SubgraphImporter& importer, const schema::Operator& table, std::vector<Operand> inputs,
           std::vector<Encoding> outputs);

  Builder& builder() const { return builder_; }
  ModelFile& file() const { return file_; }
  /// For the rules that reach subgraphs, variables and hash tables.
  SubgraphImporter& importer() const { return importer_; }
  const schema::Operator& table() const { return table_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }

  bool has_input(int index) const {
    return index < input_count() && inputs_[index].value != nullptr;
  }
  /// Throws if it is missing, complex or a handle. For a stateful tensor it is the value from
  /// before this operator.
  Value* input(int index) const;
  /// The operand as plain integers, for sizes, axes and indices.
  Value* plain_input(int index) const;
  /// The operand under the result's quantisation, for an operator that TFLite applies to the stored
  /// integers whatever their scales.
  Value* moved_input(int index) const;
  /// The operand as floats, for an operator that takes several nodes. See encode().
  Value* real_input(int index) const;
  /// A complex64 operand, as float32[..., 2]. A rule gives a complex result in the same form, and
  /// must be listed in complex.cc to do so.
  Value* complex_input(int index) const;
  /// An operand of any kind. Throws if it is missing.
  const Operand& operand(int index) const;

  /// Gives a stateful operand its next value, once the rule has succeeded. The value is real, or
  /// has the operand's element type and counts as its stored integers.
  void assign(int input, Value* value) const;
  /// Variables and their next values.
  const std::vector<std::pair<int, Value*>>& assignments() const { return assignments_; }

  /// What the file declares for an output.
  const Encoding& result(int index = 0) const;
  int intermediate_count() const { return static_cast<int>(length(table_.intermediates())); }
  /// What the file declares for a value inside the operator. Throws if it is missing.
  Encoding intermediate(int index) const;
  /// Adds a node that computes in the result's encoding.
  Value* add(Op op, std::vector<Value*> inputs) const;
  /// The real values of x in the result's encoding.
  Value* encode(Value* x) const;
  /// Adds the node for a fused activation, if there is one.
  Value* activate(Value* x, schema::Activation activation) const;

  template <typename Options>
  const Options& options() const {
    return options_of<Options>(table_);
  }
  std::span<const std::byte> custom_options() const { return custom_options_of(file_, table_); }

 private:
  SubgraphImporter& importer_;
  Builder& builder_;
  ModelFile& file_;
  const schema::Operator& table_;
  std::vector<Operand> inputs_;
  std::vector<Encoding> outputs_;
  mutable std::vector<std::pair<int, Value*>> assignments_;
};

}  // namespace sanderling::tflite
