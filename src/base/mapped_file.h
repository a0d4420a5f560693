#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace sanderling {

/// A regular file, mapped read-only.
class MappedFile {
 public:
  /// Throws kFileAccess with the cause alone: the caller says which file it was.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return {static_cast<std::byte*>(data_), size_}; }

  /// Returns the resident pages to the system. The bytes stay readable.
  void release_pages() const;

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace sanderling
