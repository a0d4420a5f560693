#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "formats/imported_model.h"
#include "formats/read_budget.h"

namespace sanderling::formats {

/// The real path of a file that a model names, which must not lead out of the model's folder.
std::filesystem::path confine(const std::filesystem::path& folder, std::string_view location);

/// The files beside a model that hold its larger tensors. Each must lie in the model's folder, and
/// is mapped once, unless the caller supplied its bytes.
class WeightFiles {
 public:
  WeightFiles(const ModelBytes& model, ReadBudget& budget);

  /// A `length` of 0 is one left unstated. Errors name the file; the caller names the tensor.
  Tensor load(std::string_view location, std::uint64_t offset, std::uint64_t length, DType dtype,
              const Shape& shape);
  std::vector<std::shared_ptr<const MappedFile>> files() const;

 private:
  /// All the bytes of a file.
  Tensor contents(std::string_view location);
  std::shared_ptr<const MappedFile> open(std::string_view location);

  std::optional<std::filesystem::path> folder_;
  std::map<std::filesystem::path, Tensor> supplied_;
  ReadBudget& budget_;
  std::map<std::filesystem::path, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace sanderling::formats
