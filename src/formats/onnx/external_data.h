#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/mapped_file.h"
#include "formats/imported_model.h"
#include "formats/onnx/messages.h"
#include "formats/read_budget.h"

namespace sanderling::onnx {

/// The files beside a model that hold its larger tensors. Each is mapped once, unless the caller
/// supplied its bytes.
class ExternalData {
 public:
  ExternalData(const ModelBytes& model, formats::ReadBudget& budget);

  /// Errors name the file; the caller names the tensor.
  Tensor load(const TensorMessage& tensor, DType dtype);
  std::vector<std::shared_ptr<const MappedFile>> files() const;

 private:
  /// All the bytes of a file.
  Tensor contents(std::string_view location);
  std::shared_ptr<const MappedFile> open(std::string_view location);

  std::optional<std::filesystem::path> folder_;
  std::map<std::filesystem::path, Tensor> supplied_;
  formats::ReadBudget& budget_;
  std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace sanderling::onnx
