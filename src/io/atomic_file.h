#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "base/stop.h"

namespace sanderling::io {

/// A file that appears whole or not at all, even if the process is killed or the power fails. It is
/// written beside its place, under a name that ends in ".partial", and renamed. Errors are
/// kFileAccess with the cause alone: the caller says which file it was.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Removes what was written, unless it was committed.
  ~AtomicFile();

  void write(std::span<const std::byte> bytes, const Stop& stop);
  void commit(const Stop& stop);

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  int descriptor_ = -1;
};

}  // namespace sanderling::io
