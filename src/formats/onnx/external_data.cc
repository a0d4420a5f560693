#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>

#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

namespace fs = std::filesystem;
using formats::require;

std::optional<std::string_view> find_entry(const TensorMessage& tensor, std::string_view key) {
  const auto entry = std::ranges::find(tensor.external_data, key, &Property::key);
  if (entry == tensor.external_data.end()) return std::nullopt;
  return entry->value;
}

std::uint64_t find_number(const TensorMessage& tensor, std::string_view key,
                          std::uint64_t fallback) {
  const std::optional<std::string_view> text = find_entry(tensor, key);
  if (!text) return fallback;
  std::uint64_t number = 0;
  const char* end = text->data() + text->size();
  const auto [rest, error] = std::from_chars(text->data(), end, number);
  require(error == std::errc() && rest == end, "the {} '{}' is not a count of bytes", key, *text);
  return number;
}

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

/// The real path of a file that the model names, which must not lead out of the model's folder.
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

}  // namespace

ExternalData::ExternalData(const ModelBytes& model, formats::ReadBudget& budget)
    : folder_(model.folder), budget_(budget) {
  for (const auto& [name, data] : model.external_data) {
    supplied_[fs::path(name).lexically_normal()] = data;
    budget_.add_file(data.bytes().size());
  }
}

Tensor ExternalData::load(const TensorMessage& tensor, DType dtype) {
  const std::string_view location = find_entry(tensor, "location").value_or("");
  const auto read = [&] {
    const std::uint64_t size = byte_count(dtype, tensor.shape);
    const std::uint64_t offset = find_number(tensor, "offset", 0);
    // Some writers give a length of 0 for one that they leave unstated.
    const std::uint64_t length = find_number(tensor, "length", 0);
    require(length == 0 || length == size, "the length is {}, but {}{} needs {} bytes", length,
            to_string(dtype), to_string(tensor.shape), size);
    const Tensor file = contents(location);
    const std::span<const std::byte> bytes = file.bytes();
    require(offset <= bytes.size() && size <= bytes.size() - offset,
            "the file is too short: it has {} bytes, and the tensor needs {} from offset {}",
            bytes.size(), size, offset);
    return Tensor(TensorView(dtype, tensor.shape, bytes.subspan(offset, size)), file.owner());
  };
  return with_context(read, [&] { return fmt::format("external data '{}'", location); });
}

std::vector<std::shared_ptr<const MappedFile>> ExternalData::files() const {
  std::vector<std::shared_ptr<const MappedFile>> files;
  files.reserve(files_.size());
  for (const auto& [path, file] : files_) files.push_back(file);
  return files;
}

Tensor ExternalData::contents(std::string_view location) {
  const auto supplied = supplied_.find(fs::path(location).lexically_normal());
  if (supplied != supplied_.end()) return supplied->second;
  const std::shared_ptr<const MappedFile> file = open(location);
  return {TensorView(DType::kUInt8, {std::ssize(file->bytes())}, file->bytes()), file};
}

std::shared_ptr<const MappedFile> ExternalData::open(std::string_view location) {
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

}  // namespace sanderling::onnx
