#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "formats/imported_model.h"
#include "formats/read_budget.h"
#include "formats/tflite/flat.h"
#include "formats/tflite/model_generated.h"
#include "formats/weight_files.h"

namespace sanderling::tflite {

/// A verified TFLite file, and the reading of its tensors, names and lists.
class ModelFile {
 public:
  /// Throws kInvalidModel if the FlatBuffer is damaged.
  explicit ModelFile(const ModelBytes& model);

  const schema::Model& root() const { return *root_; }
  std::span<const std::byte> bytes() const { return model_.bytes; }
  std::span<const std::byte> buffer(std::uint32_t index) const;

  /// For a reading that none of the functions below does. See ReadBudget.
  void charge(std::size_t bytes) { budget_.charge(bytes); }
  void charge_dense(std::size_t bytes) { budget_.charge_dense(bytes); }
  std::string string(const flatbuffers::String* string);
  Integers integers(const flatbuffers::Vector<std::int32_t>* list);
  template <typename Table>
  std::vector<const Table*> tables(const Tables<Table>* list) {
    budget_.charge(length(list) * sizeof(flatbuffers::uoffset_t));
    return elements(list);
  }

  /// Such as "CONV_2D", or "custom:FlexAddV2".
  std::string operator_type(const schema::Operator& op);
  /// Throws kUnsupported for a type or a form of quantisation that the graph lacks.
  Encoding encoding(const schema::Tensor& tensor);
  /// The elements, which point into the file unless they are sparse or less than a byte. Nothing if
  /// the file does not hold them.
  std::optional<Tensor> data(const schema::Tensor& tensor);
  const formats::WeightFiles& weight_files() const { return weight_files_; }

 private:
  Quantization read_blocks(const schema::Tensor& tensor, const schema::Blocks& blocks);
  Tensor external_data(const schema::Tensor& tensor);

  const ModelBytes& model_;
  const schema::Model* root_;
  formats::ReadBudget budget_;
  formats::WeightFiles weight_files_;
  std::map<std::uint32_t, const schema::ExternalBuffer*> external_buffers_;
  /// For each tensor quantised in blocks, the subgraph that holds its parameters.
  std::map<const schema::Tensor*, const schema::Subgraph*> block_owners_;
};

}  // namespace sanderling::tflite
