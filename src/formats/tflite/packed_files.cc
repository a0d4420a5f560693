#include "formats/tflite/packed_files.h"

#include <zip.h>

#include <memory>
#include <string_view>

#include "formats/refusals.h"

namespace sanderling::tflite {
namespace {

using formats::require;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr zip_uint64_t kLargestFile = 16 << 20;

Archive open_archive(std::span<const std::byte> bytes) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  Archive archive(source ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr,
                  zip_discard);
  if (!archive) zip_source_free(source);
  return archive;
}

/// Whether the bytes hold the start of a zip entry with this name.
bool has_entry_header(std::span<const std::byte> bytes, std::string_view name) {
  constexpr std::string_view kMagic = "PK\3\4";
  constexpr std::size_t kNameOffset = 30;
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (std::size_t at = all.find(kMagic); at != all.npos; at = all.find(kMagic, at + 1)) {
    if (all.substr(std::min(at + kNameOffset, all.size())).starts_with(name)) return true;
  }
  return false;
}

}  // namespace

std::string read_packed_file(std::span<const std::byte> model, const std::string& name) {
  if (name.empty() || name.size() > FILENAME_MAX) return {};
  const Archive archive = open_archive(model);
  if (!archive) {
    require(!has_entry_header(model, name), "the archive that holds '{}' is truncated or damaged",
            name);
    return {};
  }
  zip_stat_t entry;
  if (zip_stat(archive.get(), name.c_str(), 0, &entry) != 0) return {};
  if (entry.size > kLargestFile) {
    fail(ErrorCode::kLimitExceeded, "'{}' is above the limit of {} bytes", name, kLargestFile);
  }
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive.get(), entry.index, 0), zip_fclose);
  require(file != nullptr, "cannot read '{}': {}", name, zip_strerror(archive.get()));
  // Reading past the end is what makes libzip compare the checksum.
  std::string contents(entry.size, '\0');
  char extra = 0;
  require(zip_fread(file.get(), contents.data(), contents.size()) == std::ssize(contents) &&
              zip_fread(file.get(), &extra, 1) == 0,
          "'{}' is damaged", name);
  return contents;
}

}  // namespace sanderling::tflite
