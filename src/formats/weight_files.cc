#include "formats/weight_files.h"

#include <algorithm>

#include "base/narrow.h"
#include "base/tensor.h"
#include "formats/refusals.h"

namespace sanderling::formats {
namespace {

namespace fs = std::filesystem;

fs::path follow_links(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (error) fail(ErrorCode::kFileAccess, "cannot open the file: {}", error.message());
  return real;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Hugging Face's cache keeps a model as links from REPOSITORY/snapshots/... to REPOSITORY/blobs.
bool is_blob_of_snapshot(const fs::path& file, const fs::path& folder) {
  const fs::path blobs = file.parent_path();
  return blobs.filename() == "blobs" && is_inside(folder, blobs.parent_path() / "snapshots");
}

}  // namespace

fs::path confine(const fs::path& folder, std::string_view location) {
  require(!location.empty() && location.find('\0') == std::string_view::npos,
          "it is not a file name");
  const fs::path relative = fs::path(location).lexically_normal();
  require(relative.is_relative() && *relative.begin() != "..",
          "it must be a relative path inside the model's folder");
  const fs::path real_folder = follow_links(folder.empty() ? "." : folder);
  fs::path file = follow_links(real_folder / relative);
  require(is_inside(file, real_folder) || is_blob_of_snapshot(file, real_folder),
          "it is a link that leads out of the model's folder; copy the file there instead");
  return file;
}

WeightFiles::WeightFiles(const ModelBytes& model, ReadBudget& budget)
    : folder_(model.folder), budget_(budget) {
  for (const auto& [name, data] : model.external_data) {
    supplied_[fs::path(name).lexically_normal()] = data;
    budget_.add_file(data.bytes().size());
  }
}

Tensor WeightFiles::load(std::string_view location, std::uint64_t offset, std::uint64_t length,
                         DType dtype, const Shape& shape) {
  const auto read = [&] {
    const std::uint64_t size = packed_byte_count(dtype, shape);
    require(length == 0 || length == size, "the length is {}, but {}{} needs {} bytes", length,
            to_string(dtype), to_string(shape), size);
    const Tensor file = contents(location);
    const std::span<const std::byte> bytes = file.bytes();
    require(offset <= bytes.size() && size <= bytes.size() - offset,
            "the file is too short: it has {} bytes, and the tensor needs {} from offset {}",
            bytes.size(), size, offset);
    if (is_sub_byte(dtype)) budget_.charge(size);
    return stored_tensor(dtype, shape, bytes.subspan(offset, size), file.owner());
  };
  return with_context(read, [&] { return fmt::format("external data '{}'", location); });
}

std::vector<std::shared_ptr<const MappedFile>> WeightFiles::files() const {
  std::vector<std::shared_ptr<const MappedFile>> files;
  files.reserve(files_.size());
  for (const auto& [path, file] : files_) files.push_back(file);
  return files;
}

Tensor WeightFiles::contents(std::string_view location) {
  const auto supplied = supplied_.find(fs::path(location).lexically_normal());
  if (supplied != supplied_.end()) return supplied->second;
  const std::shared_ptr<const MappedFile> file = open(location);
  return {TensorView(DType::kUInt8, {std::ssize(file->bytes())}, file->bytes()), file};
}

std::shared_ptr<const MappedFile> WeightFiles::open(std::string_view location) {
  if (!folder_) {
    fail(ErrorCode::kFileAccess,
         "a model loaded from memory has no folder to look in; load it by its path, or supply the "
         "file in external_data");
  }
  const fs::path path = confine(*folder_, location);
  if (const auto found = files_.find(path); found != files_.end()) return found->second;
  const auto file = std::make_shared<const MappedFile>(path);
  budget_.add_file(file->bytes().size());
  return files_[path] = file;
}

}  // namespace sanderling::formats
